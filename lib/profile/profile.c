#include "lib/profile/profile.h"

#include "lib/base/text.h"

struct profile *profile_create(void)
{
    return NEW(struct profile);
}

void profile_forget_indexes(struct profile *profile)
{
    table_deinit(&profile->function_index);
    table_deinit(&profile->label_set_index);
    table_deinit(&profile->sample_index);
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    profile_forget_indexes(profile);
    pool_deinit(&profile->strings);
    vec_free(&profile->sample_types);
    vec_free(&profile->samples);
    vec_free(&profile->values);
    vec_free(&profile->mappings);
    vec_free(&profile->locations);
    vec_free(&profile->functions);
    vec_free(&profile->label_sets);
    vec_free(&profile->comments);
    arena_deinit(&profile->arena);
    free(profile);
}

mapping_id profile_add_mapping(struct profile *profile, struct pprof_mapping mapping)
{
    vec_push(&profile->mappings, mapping);
    return (mapping_id)profile->mappings.count;
}

location_id profile_add_location(struct profile *profile, mapping_id mapping, uint64_t address)
{
    vec_push(&profile->locations, (struct pprof_location){.mapping = mapping, .address = address});
    return (location_id)profile->locations.count;
}

void profile_set_lines(struct profile *profile, struct pprof_location *location,
                       const struct pprof_line *lines, size_t count)
{
    location->lines = arena_copy(&profile->arena, lines, count * sizeof *lines);
    location->line_count = (uint32_t)count;
}

void profile_name_location(struct profile *profile, struct pprof_location *location,
                           const char *name)
{
    const string_id id = profile_string(profile, name);
    const struct pprof_function function = {.name = id, .system_name = id};
    const struct pprof_line line = {.function = profile_intern_function(profile, function)};
    profile_set_lines(profile, location, &line, 1);
}

static uint32_t hash_function(const struct pprof_function *function)
{
    return hash_pair((uint64_t)function->name << 32 | function->system_name,
                     (uint64_t)function->start_line << 32 | function->file);
}

function_id profile_intern_function(struct profile *profile, struct pprof_function function)
{
    struct table *index = &profile->function_index;
    while (index->count < profile->functions.count)
        table_add(index, hash_function(&profile->functions.items[index->count]), index->count);
    table_each_match (i, index, hash_function(&function)) {
        const struct pprof_function *known = &profile->functions.items[i];
        if (known->name == function.name && known->system_name == function.system_name &&
            known->file == function.file && known->start_line == function.start_line)
            return i + 1;
    }
    vec_push(&profile->functions, function);
    return (function_id)profile->functions.count;
}

static uint32_t hash_labels(const struct pprof_label *labels, size_t count)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_pair((uint64_t)hash << 32 | labels[i].text,
                         (uint64_t)labels[i].number + ((uint64_t)labels[i].key << 48));
    return hash;
}

static bool labels_equal(struct label_set set, const struct pprof_label *labels, size_t count)
{
    for (size_t i = 0; i < count && set.count == count; i++) {
        const struct pprof_label *known = &set.labels[i];
        if (known->key != labels[i].key || known->text != labels[i].text ||
            known->unit != labels[i].unit || known->number != labels[i].number)
            return false;
    }
    return set.count == count;
}

label_set_id profile_intern_labels(struct profile *profile, const struct pprof_label *labels,
                                   size_t count)
{
    if (!count)
        return 0;
    struct table *index = &profile->label_set_index;
    while (index->count < profile->label_sets.count) {
        const struct label_set set = profile->label_sets.items[index->count];
        table_add(index, hash_labels(set.labels, set.count), index->count);
    }
    const uint32_t hash = hash_labels(labels, count);
    table_each_match (i, index, hash)
        if (labels_equal(profile->label_sets.items[i], labels, count))
            return i + 1;
    struct pprof_label *copy = arena_copy(&profile->arena, labels, count * sizeof *labels);
    vec_push(&profile->label_sets, (struct label_set){copy, (uint32_t)count});
    return (label_set_id)profile->label_sets.count;
}

int64_t *profile_add_sample(struct profile *profile, const location_id *stack, size_t depth,
                            label_set_id labels)
{
    location_id *copy = arena_copy(&profile->arena, stack, depth * sizeof *stack);
    vec_push(&profile->samples, (struct pprof_sample){copy, (uint32_t)depth, labels});
    const size_t type_count = profile->sample_types.count;
    vec_reserve(&profile->values, type_count);
    int64_t *values = profile->values.items + profile->values.count;
    profile->values.count += type_count;
    return memset(values, 0, type_count * sizeof *values);
}

void profile_prefetch_sample(const struct profile *profile, const location_id *stack, size_t depth,
                             label_set_id labels)
{
    table_prefetch(&profile->sample_index, hash_bytes(stack, depth * sizeof *stack, labels));
}

int64_t *profile_intern_sample(struct profile *profile, const location_id *stack, size_t depth,
                               label_set_id labels)
{
    struct table *index = &profile->sample_index;
    while (index->count < profile->samples.count) {
        const struct pprof_sample *known = &profile->samples.items[index->count];
        table_add(index, hash_bytes(known->stack, known->depth * sizeof *stack, known->labels),
                  index->count);
    }
    const uint32_t hash = hash_bytes(stack, depth * sizeof *stack, labels);
    table_each_match (i, index, hash) {
        const struct pprof_sample *known = &profile->samples.items[i];
        if (known->labels == labels && known->depth == depth &&
            (!depth || memcmp(known->stack, stack, depth * sizeof *stack) == 0))
            return profile_values(profile, known);
    }
    table_add(index, hash, profile->samples.count);
    return profile_add_sample(profile, stack, depth, labels);
}

void profile_drop_unused_functions(struct profile *profile)
{
    AUTO_FREE function_id *new_ids = xcalloc(profile->functions.count + 1, sizeof *new_ids);
    vec_each (location, &profile->locations)
        for (uint32_t i = 0; i < location->line_count; i++)
            new_ids[location->lines[i].function] = location->lines[i].function;
    function_id kept = 0;
    for (size_t id = 1; id <= profile->functions.count; id++) {
        if (new_ids[id]) {
            profile->functions.items[kept] = profile->functions.items[id - 1];
            new_ids[id] = ++kept;
        }
    }
    profile->functions.count = kept;
    vec_each (location, &profile->locations)
        for (uint32_t i = 0; i < location->line_count; i++)
            location->lines[i].function = new_ids[location->lines[i].function];
    profile_forget_indexes(profile);
}

size_t profile_default_type(const struct profile *profile)
{
    const size_t count = profile->sample_types.count;
    for (size_t i = 0; i < count && profile->default_sample_type; i++)
        if (profile->sample_types.items[i].type == profile->default_sample_type)
            return i;
    return count ? count - 1 : 0;
}

size_t profile_find_type(const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->sample_types.count; i++)
        if (strcmp(profile_text(profile, profile->sample_types.items[i].type), name) == 0)
            return i;
    return SIZE_MAX;
}

const struct pprof_label *profile_find_label(const struct profile *profile, label_set_id labels,
                                             const char *key)
{
    const struct label_set set = profile_labels(profile, labels);
    for (uint32_t i = 0; i < set.count; i++)
        if (strcmp(profile_text(profile, set.labels[i].key), key) == 0)
            return &set.labels[i];
    return NULL;
}

bool profile_location_is_named(const struct profile *profile, const struct pprof_location *location)
{
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct pprof_function *function =
            profile_function(profile, location->lines[i].function);
        if (function && (function->name || function->system_name))
            return true;
    }
    return false;
}

bool profile_location_is_marker(const struct profile *profile,
                                const struct pprof_location *location, const char *name)
{
    if (location->mapping || location->line_count != 1)
        return false;
    const struct pprof_function *function = profile_function(profile, location->lines[0].function);
    return function && text_equals(profile_text(profile, function->name), name);
}

#include "lib/profile/merge.h"

#include "lib/base/text.h"
#include "lib/profile/conventions.h"
#include "lib/profile/measure.h"

/* What one input's elements are in the merged profile. 0 until they are first needed. */
struct transfer {
    struct merger *merger;
    const struct profile *from;
    struct fallback_ids fallback_ids;
    struct string_pool ids;
    struct profile *to;
    VEC(size_t) columns;         /* For each merged sample type, the input's. */
    struct sample_period period; /* Of those columns, in the input's strings. */
    string_id *strings;
    mapping_id *mappings;
    location_id *locations;
    label_set_id *label_sets;
    VEC(struct pprof_line) lines;
    VEC(location_id) stacks;
    function_id *functions;
};

static void transfer_deinit(struct transfer *transfer)
{
    vec_free(&transfer->columns);
    fallback_ids_deinit(&transfer->fallback_ids);
    pool_deinit(&transfer->ids);
    free(transfer->strings);
    free(transfer->mappings);
    free(transfer->locations);
    free(transfer->label_sets);
    vec_free(&transfer->lines);
    vec_free(&transfer->stacks);
    free(transfer->functions);
}

static string_id take_string(struct transfer *transfer, string_id id)
{
    const struct string_pool *pool = &transfer->from->strings;
    if (id && !transfer->strings[id])
        transfer->strings[id] =
            pool_intern_bytes(&transfer->to->strings, pool_text(pool, id), pool_length(pool, id));
    return transfer->strings[id];
}

static struct value_type take_type(struct transfer *transfer, struct value_type type)
{
    type.type = take_string(transfer, type.type);
    type.unit = take_string(transfer, type.unit);
    return type;
}

static mapping_id take_mapping(struct transfer *transfer, mapping_id id)
{
    if (!id || transfer->mappings[id])
        return transfer->mappings[id];
    struct pprof_mapping mapping = *profile_mapping(transfer->from, id);
    const struct binary_id binary =
        binary_id_of_mapping(&transfer->fallback_ids, &mapping, &transfer->ids);
    mapping.file = take_string(transfer, mapping.file);
    mapping.build_id = take_string(transfer, mapping.build_id);
    transfer->mappings[id] =
        mapping_matcher_add(&transfer->merger->mappings, transfer->to, mapping, binary);
    return transfer->mappings[id];
}

static function_id take_function(struct transfer *transfer, function_id id)
{
    if (!id || transfer->functions[id])
        return transfer->functions[id];
    struct pprof_function function = *profile_function(transfer->from, id);
    function.name = take_string(transfer, function.name);
    function.system_name = take_string(transfer, function.system_name);
    function.file = take_string(transfer, function.file);
    transfer->functions[id] = profile_intern_function(transfer->to, function);
    return transfer->functions[id];
}

static bool locations_equal(const struct pprof_location *a, const struct pprof_location *b)
{
    if (a->mapping != b->mapping || a->address != b->address || a->is_folded != b->is_folded ||
        a->line_count != b->line_count)
        return false;
    for (uint32_t i = 0; i < a->line_count; i++)
        if (a->lines[i].function != b->lines[i].function || a->lines[i].line != b->lines[i].line ||
            a->lines[i].column != b->lines[i].column)
            return false;
    return true;
}

static location_id intern_location(struct merger *merger, const struct pprof_location *location)
{
    struct profile *profile = merger->profile;
    uint32_t hash = hash_pair(location->address, location->mapping);
    for (uint32_t i = 0; i < location->line_count; i++)
        hash = hash_pair((uint64_t)hash << 32 | location->lines[i].function,
                         (uint64_t)location->lines[i].line);
    table_each_match (i, &merger->location_index, hash)
        if (locations_equal(&profile->locations.items[i], location))
            return i + 1;
    table_add(&merger->location_index, hash, profile->locations.count);
    const location_id id = profile_add_location(profile, location->mapping, location->address);
    profile_location(profile, id)->is_folded = location->is_folded;
    if (location->line_count)
        profile_set_lines(profile, profile_location(profile, id), location->lines,
                          location->line_count);
    return id;
}

static location_id take_location(struct transfer *transfer, location_id id)
{
    struct pprof_location location = *profile_location(transfer->from, id);
    const struct pprof_mapping *old_mapping = profile_mapping(transfer->from, location.mapping);
    location.mapping = take_mapping(transfer, location.mapping);
    if (old_mapping && (location.address || !old_mapping->start))
        location.address +=
            profile_mapping(transfer->to, location.mapping)->start - old_mapping->start;
    transfer->lines.count = 0;
    vec_append(&transfer->lines, location.lines, location.line_count);
    vec_each (line, &transfer->lines)
        line->function = take_function(transfer, line->function);
    location.lines = transfer->lines.items;
    transfer->locations[id] = intern_location(transfer->merger, &location);
    return transfer->locations[id];
}

static label_set_id take_labels(struct transfer *transfer, label_set_id id)
{
    if (!id || transfer->label_sets[id])
        return transfer->label_sets[id];
    const struct label_set set = profile_labels(transfer->from, id);
    AUTO_VEC VEC(struct pprof_label) labels = {0};
    vec_append(&labels, set.labels, set.count);
    vec_each (label, &labels) {
        label->key = take_string(transfer, label->key);
        label->text = take_string(transfer, label->text);
        label->unit = take_string(transfer, label->unit);
    }
    transfer->label_sets[id] = profile_intern_labels(transfer->to, labels.items, labels.count);
    return transfer->label_sets[id];
}

/* With a million stacks every look-up misses the cache, so a group's are asked for together. */
#define GROUP_SAMPLES 32
struct taken_sample {
    const int64_t *values;
    size_t start;
    uint32_t depth;
    label_set_id labels;
};

static bool has_value(const struct transfer *transfer, const int64_t *values)
{
    vec_each (column, &transfer->columns)
        if (values[*column])
            return true;
    return false;
}

static void take_group(struct transfer *transfer, const struct pprof_sample *first, size_t count)
{
    struct taken_sample group[GROUP_SAMPLES], *end = group;
    transfer->stacks.count = 0;
    for (const struct pprof_sample *sample = first; sample < first + count; sample++) {
        const int64_t *values = profile_values(transfer->from, sample);
        if (!has_value(transfer, values))
            continue;
        vec_reserve(&transfer->stacks, sample->depth);
        location_id *stack = transfer->stacks.items + transfer->stacks.count;
        for (uint32_t i = 0; i < sample->depth; i++) {
            const location_id known = transfer->locations[sample->stack[i]];
            stack[i] = known ? known : take_location(transfer, sample->stack[i]);
        }
        *end = (struct taken_sample){values, transfer->stacks.count, sample->depth,
                                     take_labels(transfer, sample->labels)};
        profile_prefetch_sample(transfer->to, stack, sample->depth, end++->labels);
        transfer->stacks.count += sample->depth;
    }
    for (const struct taken_sample *taken = group; taken < end; taken++) {
        int64_t *sums = profile_intern_sample(transfer->to, transfer->stacks.items + taken->start,
                                              taken->depth, taken->labels);
        for (size_t i = 0; i < transfer->columns.count; i++)
            sums[i] = value_add(sums[i], taken->values[transfer->columns.items[i]]);
    }
}

static void take_samples(struct transfer *transfer)
{
    const size_t count = transfer->from->samples.count;
    table_reserve(&transfer->to->sample_index, count);
    table_reserve(&transfer->merger->location_index, transfer->from->locations.count);
    for (size_t done = 0; done < count; done += GROUP_SAMPLES)
        take_group(transfer, transfer->from->samples.items + done,
                   MIN_OF(count - done, GROUP_SAMPLES));
}

static void take_comments(struct transfer *transfer)
{
    struct profile *to = transfer->to;
    AUTO_VEC VEC(string_id) offered = {0};
    vec_each (comment, &transfer->from->comments)
        if (!comment_is_fallback_id(profile_text(transfer->from, *comment)))
            vec_push(&offered, take_string(transfer, *comment));
    AUTO_FREE bool *is_there = xcalloc(pool_count(&to->strings), sizeof *is_there);
    vec_each (comment, &to->comments)
        is_there[*comment] = true;
    vec_each (comment, &offered) {
        if (!is_there[*comment])
            vec_push(&to->comments, *comment);
        is_there[*comment] = true;
    }
}

/* As pprof does it: the earliest time, the longest period, and the durations' sum. */
static void take_header(struct transfer *transfer)
{
    const struct profile *from = transfer->from;
    struct profile *to = transfer->to;
    if (from->time_nanos && (!to->time_nanos || from->time_nanos < to->time_nanos))
        to->time_nanos = from->time_nanos;
    to->duration_nanos = value_add(to->duration_nanos, from->duration_nanos);
    to->period = MAX_OF(to->period, transfer->period.length);
    if (!to->doc_url)
        to->doc_url = take_string(transfer, from->doc_url);
    take_comments(transfer);
}

static void keep_columns(struct transfer *transfer, size_t count)
{
    const struct profile *from = transfer->from;
    for (size_t column = 0; column < count; column++)
        vec_push(&transfer->columns, column);
    transfer->period = (struct sample_period){from->period_type, from->period};
}

static bool has_count_beside(const struct measure *measure)
{
    return measure->count_source == COUNTS_IN_COLUMN && measure->count_column != measure->column;
}

static void keep_measure(struct transfer *transfer, const struct measure *measure, bool with_count)
{
    if (with_count)
        vec_push(&transfer->columns, measure->count_column);
    vec_push(&transfer->columns, measure->column);
    transfer->period = measure_period(transfer->from, measure);
}

static struct error *start_from_first(struct transfer *transfer, const char *only_type)
{
    const struct profile *from = transfer->from;
    struct profile *to = transfer->to;
    if (only_type) {
        struct measure measure;
        TRY(measure_choose(from, only_type, &measure));
        keep_measure(transfer, &measure, has_count_beside(&measure));
    } else {
        keep_columns(transfer, from->sample_types.count);
    }
    vec_each (column, &transfer->columns)
        vec_push(&to->sample_types, take_type(transfer, from->sample_types.items[*column]));
    to->period_type = take_type(transfer, transfer->period.type);
    to->default_sample_type = only_type ? vec_last(&to->sample_types)->type
                                        : take_string(transfer, from->default_sample_type);
    to->drop_frames = take_string(transfer, from->drop_frames);
    to->keep_frames = take_string(transfer, from->keep_frames);
    /* The first mapping is the main executable. */
    if (from->mappings.count)
        take_mapping(transfer, 1);
    return NULL;
}

static bool is_same_type(struct transfer *transfer, struct value_type own, struct value_type merged)
{
    own = take_type(transfer, own);
    return own.type == merged.type && own.unit == merged.unit;
}

static bool is_synonym(struct transfer *transfer, struct value_type own, struct value_type merged)
{
    own = take_type(transfer, own);
    return own.unit == merged.unit &&
           measure_types_are_synonyms(profile_text(transfer->to, own.type),
                                      profile_text(transfer->to, merged.type));
}

static void list_type(byte_buffer *list, const struct profile *profile, struct value_type type)
{
    buffer_printf(list, "%s%s/%s", list->count ? ", " : "", profile_text(profile, type.type),
                  profile_text(profile, type.unit));
}

static struct error *types_differ(const struct transfer *transfer)
{
    AUTO_VEC byte_buffer own = {0};
    AUTO_VEC byte_buffer merged = {0};
    vec_each (column, &transfer->columns)
        list_type(&own, transfer->from, transfer->from->sample_types.items[*column]);
    vec_each (type, &transfer->to->sample_types)
        list_type(&merged, transfer->to, *type);
    return error_hint(error_new(ERROR_INPUT, "its sample types are %s, and the first input's %s",
                                buffer_text(&own), buffer_text(&merged)),
                      "--sample-type keeps one type that all inputs have");
}

/* The position, from `first` on, of the input's column for a merged type; or else their count. */
static size_t find_column(struct transfer *transfer, size_t first, struct value_type merged)
{
    const struct value_type *types = transfer->from->sample_types.items;
    const size_t *columns = transfer->columns.items;
    for (size_t i = first; i < transfer->columns.count; i++)
        if (is_same_type(transfer, types[columns[i]], merged))
            return i;
    for (size_t i = first; i < transfer->columns.count; i++)
        if (is_synonym(transfer, types[columns[i]], merged))
            return i;
    return transfer->columns.count;
}

/* Puts the input's columns in the merged profile's order. */
static struct error *match_columns(struct transfer *transfer)
{
    const struct profile *to = transfer->to;
    size_t *columns = transfer->columns.items;
    const size_t count = transfer->columns.count;
    if (count != measure_distinct_types(to))
        return types_differ(transfer);
    for (size_t i = 0; i < count; i++) {
        const size_t found = find_column(transfer, i, to->sample_types.items[i]);
        if (found == count)
            return types_differ(transfer);
        const size_t column = columns[found];
        columns[found] = columns[i];
        columns[i] = column;
    }
    size_t original;
    if (measure_ends_in_copy(to, &original) && original < count)
        vec_push(&transfer->columns, columns[original]);
    return NULL;
}

/* Plain sample counts say which event they are of only through the period's type. */
static struct error *match_period_type(struct transfer *transfer)
{
    const struct profile *from = transfer->from;
    struct profile *to = transfer->to;
    if (!to->period_type.type)
        to->period_type = take_type(transfer, from->period_type);
    if (!from->period_type.type || is_synonym(transfer, from->period_type, to->period_type))
        return NULL;
    transfer->period.length = 0;
    if (!measure_finds_plain_count(from))
        return NULL;
    return error_hint(error_new(ERROR_INPUT, "it samples %s/%s, and the first input %s/%s",
                                profile_text(from, from->period_type.type),
                                profile_text(from, from->period_type.unit),
                                profile_text(to, to->period_type.type),
                                profile_text(to, to->period_type.unit)),
                      "record all with the same event");
}

static struct error *match_all(struct transfer *transfer)
{
    keep_columns(transfer, measure_distinct_types(transfer->from));
    TRY(match_columns(transfer));
    return match_period_type(transfer);
}

/* Finds the one type that the sum keeps, under whichever name the input has for it. */
static struct error *match_measure(struct transfer *transfer)
{
    struct measure kept, measure;
    TRY(measure_choose(transfer->to, NULL, &kept));
    TRY(measure_match(transfer->from, transfer->to, &kept, &measure));
    if (has_count_beside(&kept) && !has_count_beside(&measure))
        return error_hint(error_new(ERROR_INPUT,
                                    "it has no count of samples beside %s, and the first input has",
                                    measure.type),
                          "name it first, and the sum keeps no counts");
    keep_measure(transfer, &measure, has_count_beside(&kept));
    return NULL;
}

struct error *merger_add(struct merger *merger, const struct profile *input, const char *only_type)
{
    const bool is_first = !merger->profile;
    if (is_first)
        merger->profile = profile_create();
    SCOPED(transfer_deinit)
    struct transfer transfer = {
        .merger = merger,
        .from = input,
        .fallback_ids = fallback_ids_of(input),
        .to = merger->profile,
        .strings = xcalloc(pool_count(&input->strings), sizeof(string_id)),
        .functions = xcalloc(input->functions.count + 1, sizeof(function_id)),
        .mappings = xcalloc(input->mappings.count + 1, sizeof(mapping_id)),
        .locations = xcalloc(input->locations.count + 1, sizeof(location_id)),
        .label_sets = xcalloc(input->label_sets.count + 1, sizeof(label_set_id)),
    };
    if (is_first)
        TRY(start_from_first(&transfer, only_type));
    else
        TRY(only_type ? match_measure(&transfer) : match_all(&transfer));
    take_header(&transfer);
    take_samples(&transfer);
    return NULL;
}

void merger_deinit(struct merger *merger)
{
    profile_destroy(merger->profile);
    mapping_matcher_deinit(&merger->mappings);
    table_deinit(&merger->location_index);
}

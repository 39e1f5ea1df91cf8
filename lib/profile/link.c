#include "lib/profile/link.h"

uint32_t file_numbers_narrow_wide(struct file_numbers *numbers, uint64_t number)
{
    uint32_t *narrow = map_get(&numbers->wide, number);
    if (!narrow) {
        narrow = NEW(uint32_t);
        *narrow = (uint32_t)INT32_MAX + 1 + (uint32_t)numbers->wide.count;
        map_put(&numbers->wide, number, narrow);
    }
    return *narrow;
}

void file_numbers_deinit(struct file_numbers *numbers)
{
    vec_free(&numbers->mappings);
    vec_free(&numbers->locations);
    vec_free(&numbers->functions);
    vec_free(&numbers->strings);
    map_each (entry, &numbers->wide)
        free(entry->value);
    map_deinit(&numbers->wide);
}

/* Finds an element by the file's number for it. */
struct directory {
    const number_list *numbers;
    struct table displaced; /* Those whose number is not their place, which is rare. */
};

static void directory_deinit(struct directory *directory)
{
    table_deinit(&directory->displaced);
}

/* The element's ID, or 0. */
static uint32_t directory_find(const struct directory *directory, uint32_t number)
{
    const number_list *numbers = directory->numbers;
    if (number && number <= numbers->count && numbers->items[number - 1] == number)
        return number;
    table_each_match (index, &directory->displaced, hash_pair(number, 0))
        if (numbers->items[index] == number)
            return index + 1;
    return 0;
}

static struct error *directory_index(struct directory *directory, const char *noun)
{
    for (uint32_t i = 0; i < directory->numbers->count; i++) {
        const uint32_t number = directory->numbers->items[i];
        if (number == i + 1)
            continue;
        if (!number || directory_find(directory, number))
            return error_new(ERROR_INPUT, "a %s has a missing or repeated ID", noun);
        table_add(&directory->displaced, hash_pair(number, 0), i);
    }
    return NULL;
}

static struct error *link_locations(struct profile *profile, const struct file_numbers *numbers)
{
    SCOPED(directory_deinit) struct directory mappings = {.numbers = &numbers->mappings};
    SCOPED(directory_deinit) struct directory functions = {.numbers = &numbers->functions};
    TRY(directory_index(&mappings, "mapping"));
    TRY(directory_index(&functions, "function"));
    vec_each (location, &profile->locations) {
        /* pprof too reads a mapping that is not there as none. */
        location->mapping = directory_find(&mappings, location->mapping);
        for (struct pprof_line *line = location->lines;
             line < location->lines + location->line_count; line++) {
            const function_id function = directory_find(&functions, line->function);
            if (line->function && !function)
                return error_new(ERROR_INPUT, "a location refers to a function that is not there");
            line->function = function;
        }
    }
    return NULL;
}

static struct error *link_samples(struct profile *profile, const struct file_numbers *numbers)
{
    SCOPED(directory_deinit) struct directory locations = {.numbers = &numbers->locations};
    TRY(directory_index(&locations, "location"));
    /* Where every number is its place, as it nearly always is, one in range needs no look-up. */
    const size_t in_place = locations.displaced.count ? 0 : numbers->locations.count;
    vec_each (sample, &profile->samples) {
        uint32_t highest = 0;
        for (const location_id *id = sample->stack; id < sample->stack + sample->depth; id++)
            highest = MAX_OF(highest, *id - 1);
        for (uint32_t i = 0; highest >= in_place && i < sample->depth; i++) {
            sample->stack[i] = directory_find(&locations, sample->stack[i]);
            if (!sample->stack[i])
                return error_new(ERROR_INPUT, "a sample refers to a location that is not there");
        }
    }
    return NULL;
}

struct string_linker {
    const number_list *strings;
    bool failed;
};

static void link_string(struct string_linker *linker, string_id *string)
{
    linker->failed |= *string >= linker->strings->count;
    *string = linker->failed ? 0 : linker->strings->items[*string];
}

static void link_element_strings(struct profile *profile, struct string_linker *linker)
{
    vec_each (mapping, &profile->mappings) {
        link_string(linker, &mapping->file);
        link_string(linker, &mapping->build_id);
    }
    vec_each (function, &profile->functions) {
        link_string(linker, &function->name);
        link_string(linker, &function->system_name);
        link_string(linker, &function->file);
    }
    vec_each (set, &profile->label_sets) {
        for (uint32_t i = 0; i < set->count; i++) {
            link_string(linker, &set->labels[i].key);
            link_string(linker, &set->labels[i].text);
            link_string(linker, &set->labels[i].unit);
        }
    }
}

static struct error *link_strings(struct profile *profile, const number_list *strings)
{
    if (!strings->count || strings->items[0])
        return error_new(ERROR_INPUT, "its string table is missing; it may be cut short");
    struct string_linker linker = {.strings = strings};
    link_element_strings(profile, &linker);
    vec_each (type, &profile->sample_types) {
        link_string(&linker, &type->type);
        link_string(&linker, &type->unit);
    }
    vec_each (comment, &profile->comments)
        link_string(&linker, comment);
    link_string(&linker, &profile->period_type.type);
    link_string(&linker, &profile->period_type.unit);
    link_string(&linker, &profile->default_sample_type);
    link_string(&linker, &profile->drop_frames);
    link_string(&linker, &profile->keep_frames);
    link_string(&linker, &profile->doc_url);
    return linker.failed ? error_new(ERROR_INPUT, "it refers to a string that is not there") : NULL;
}

struct error *profile_link(struct profile *profile, const struct file_numbers *numbers)
{
    profile_forget_indexes(profile);
    TRY(link_strings(profile, &numbers->strings));
    TRY(link_locations(profile, numbers));
    return link_samples(profile, numbers);
}

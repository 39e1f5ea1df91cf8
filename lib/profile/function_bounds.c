#include "lib/profile/function_bounds.h"

#include <inttypes.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

#define PREFIX "#function-bounds:"
#define LONGEST_COMMENT MIB

static const char *key_for(struct binary_id id, const char *path)
{
    return binary_id_is_decisive(id) ? binary_id_text(id) : path;
}

static void add_comment(struct profile *profile, byte_buffer *ranges, const char *key)
{
    AUTO_FREE char *text = xasprintf(PREFIX "%s %s", buffer_text(ranges), key);
    const size_t known_strings = pool_count(&profile->strings);
    const string_id id = profile_string(profile, text);
    if (id >= known_strings)
        vec_push(&profile->comments, id);
    ranges->count = 0;
}

void profile_add_function_bounds(struct profile *profile, struct binary_id id, const char *path,
                                 const bounded_address_list *found)
{
    AUTO_VEC byte_buffer ranges = {0};
    uint64_t last_end = 0;
    vec_each (item, found) {
        if (!item->end || item->end == last_end || item->address - item->start > item->offset)
            continue;
        last_end = item->end;
        buffer_printf(&ranges, "%s%" PRIx64 "+%" PRIx64, ranges.count ? "," : "",
                      item->offset - (item->address - item->start), item->end - item->start);
        if (ranges.count > LONGEST_COMMENT)
            add_comment(profile, &ranges, key_for(id, path));
    }
    if (ranges.count)
        add_comment(profile, &ranges, key_for(id, path));
}

/* NULL for any other comment. */
static const char *key_of_comment(const char *comment)
{
    const char *space = text_starts_with(comment, PREFIX) ? strchr(comment, ' ') : NULL;
    return space ? space + 1 : NULL;
}

void profile_drop_function_bounds(struct profile *profile, struct binary_id id, const char *path)
{
    size_t kept = 0;
    vec_each (comment, &profile->comments) {
        const char *key = key_of_comment(profile_text(profile, *comment));
        if (!key || !text_equals(key, key_for(id, path)))
            profile->comments.items[kept++] = *comment;
    }
    profile->comments.count = kept;
}

static void read_ranges(struct function_bounds *bounds, const char *text, string_id key)
{
    for (char *rest;; text = rest + 1) {
        const uint64_t start = strtoull(text, &rest, 16);
        if (*rest != '+')
            return;
        const uint64_t size = strtoull(rest + 1, &rest, 16);
        vec_push(&bounds->ranges, (struct function_range){key, start, start + size});
        if (*rest != ',')
            return;
    }
}

static int compare_ranges(const void *first, const void *second)
{
    const struct function_range *a = first, *b = second;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->start, b->start);
}

struct function_bounds function_bounds_of(const struct profile *profile)
{
    struct function_bounds bounds = {0};
    SCOPED(pool_deinit) struct string_pool keys = {0};
    AUTO_FREE bool *was_read = xcalloc(pool_count(&profile->strings), sizeof *was_read);
    vec_each (comment, &profile->comments) {
        const char *text = profile_text(profile, *comment);
        if (!was_read[*comment] && key_of_comment(text))
            read_ranges(&bounds, text + strlen(PREFIX), pool_intern(&keys, key_of_comment(text)));
        was_read[*comment] = true;
    }
    vec_sort(&bounds.ranges, compare_ranges);
    SCOPED(fallback_ids_deinit) struct fallback_ids fallbacks = fallback_ids_of(profile);
    bounds.key_of_mapping = xcalloc(profile->mappings.count + 1, sizeof *bounds.key_of_mapping);
    for (mapping_id id = 1; bounds.ranges.count && id <= profile->mappings.count; id++) {
        const struct pprof_mapping *mapping = profile_mapping(profile, id);
        bounds.key_of_mapping[id] =
            pool_intern(&keys, key_for(binary_id_of_mapping(&fallbacks, mapping, &keys),
                                       profile_text(profile, mapping->file)));
    }
    return bounds;
}

uint64_t function_bounds_start(const struct function_bounds *bounds, mapping_id mapping,
                               uint64_t offset)
{
    if (!bounds->ranges.count)
        return offset;
    const struct function_range wanted = {bounds->key_of_mapping[mapping], offset};
    size_t low = 0, high = bounds->ranges.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (compare_ranges(&bounds->ranges.items[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct function_range *range = low ? &bounds->ranges.items[low - 1] : NULL;
    return range && range->key == wanted.key && offset < range->end ? range->start : offset;
}

void function_bounds_deinit(struct function_bounds *bounds)
{
    vec_free(&bounds->ranges);
    free(bounds->key_of_mapping);
}

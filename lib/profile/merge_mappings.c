#include "lib/profile/merge_mappings.h"

#include "lib/profile/conventions.h"

#define PAGE_BYTES 0x1000U
/* A multiple of every page size. */
#define MOVED_ALIGNMENT 0x100000U

static uint64_t round_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

static struct mapping_key key_of(struct profile *merged, const struct pprof_mapping *mapping,
                                 struct binary_id id)
{
    const enum code_kind kind = code_kind_of(profile_text(merged, mapping->file));
    AUTO_FREE char *fallback = fallback_id_text(id);
    struct mapping_key key = {
        .identity = fallback ? profile_string(merged, fallback) : mapping->build_id,
        .offset = mapping->file_offset,
        .has_fallback_id = fallback,
    };
    if (!binary_id_is_decisive(id)) {
        key.path = mapping->file;
        key.size = round_up(mapping->limit - mapping->start, PAGE_BYTES);
        /* What has no file behind it is only known by its address. */
        if (kind != CODE_FILE && kind != CODE_VDSO)
            key.offset = mapping->start;
    } else if (kind == CODE_KERNEL) {
        /* The offset is the address of the symbol that the path names, and moves at each boot. */
        key.path = mapping->file;
        key.offset = mapping->file_offset ? mapping->start - mapping->file_offset : 0;
    }
    return key;
}

static bool keys_equal(const struct mapping_key *a, const struct mapping_key *b)
{
    return a->identity == b->identity && a->path == b->path && a->offset == b->offset &&
           a->size == b->size && a->has_fallback_id == b->has_fallback_id;
}

/* A flag stays set only if it is true of every input's part, so that the rest can still be named.
 */
static void absorb(struct pprof_mapping *known, const struct pprof_mapping *mapping)
{
    const uint64_t limit = known->start + (mapping->limit - mapping->start);
    known->limit = MAX_OF(known->limit, limit);
    known->has_functions &= mapping->has_functions;
    known->has_filenames &= mapping->has_filenames;
    known->has_line_numbers &= mapping->has_line_numbers;
    known->has_inline_frames &= mapping->has_inline_frames;
}

/* A fallback ID is tied to a path and a start, so no other mapping may have both. */
static bool would_share_fallback_id(const struct mapping_matcher *matcher,
                                    const struct profile *merged,
                                    const struct pprof_mapping *mapping, bool has_fallback_id)
{
    table_each_match (i, &matcher->start_index, hash_pair(mapping->file, mapping->start)) {
        const struct pprof_mapping *known = &merged->mappings.items[i];
        if (known->file == mapping->file && known->start == mapping->start &&
            (has_fallback_id || matcher->keys.items[i].has_fallback_id))
            return true;
    }
    return false;
}

static mapping_id add_new(struct mapping_matcher *matcher, struct profile *merged,
                          struct pprof_mapping mapping, struct mapping_key key)
{
    if (code_kind_of(profile_text(merged, mapping.file)) == CODE_FILE) {
        if (would_share_fallback_id(matcher, merged, &mapping, key.has_fallback_id)) {
            const uint64_t distance =
                round_up(matcher->highest_file_limit - mapping.start, MOVED_ALIGNMENT);
            mapping.start += distance;
            mapping.limit += distance;
        }
        matcher->highest_file_limit = MAX_OF(matcher->highest_file_limit, mapping.limit);
        table_add(&matcher->start_index, hash_pair(mapping.file, mapping.start),
                  matcher->keys.count);
    }
    vec_push(&matcher->keys, key);
    if (key.has_fallback_id)
        profile_set_fallback_id(merged, &mapping, profile_text(merged, key.identity));
    return profile_add_mapping(merged, mapping);
}

mapping_id mapping_matcher_add(struct mapping_matcher *matcher, struct profile *merged,
                               struct pprof_mapping mapping, struct binary_id id)
{
    const struct mapping_key key = key_of(merged, &mapping, id);
    const uint32_t hash =
        hash_pair((uint64_t)key.identity << 32 | key.path, key.offset ^ key.size << 20);
    table_each_match (i, &matcher->key_index, hash) {
        if (keys_equal(&matcher->keys.items[i], &key)) {
            absorb(&merged->mappings.items[i], &mapping);
            return i + 1;
        }
    }
    table_add(&matcher->key_index, hash, matcher->keys.count);
    return add_new(matcher, merged, mapping, key);
}

void mapping_matcher_deinit(struct mapping_matcher *matcher)
{
    vec_free(&matcher->keys);
    table_deinit(&matcher->key_index);
    table_deinit(&matcher->start_index);
}

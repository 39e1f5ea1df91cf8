/* The distinct places in code that stacks pass through. Each becomes a location of the profile. */
#pragma once

#include "lib/base/pool.h"

/* From 1. */
typedef uint32_t frame_id;

struct frame_key {
    uint64_t offset;  /* In the file; without a segment, the address. */
    uint32_t segment; /* Or 0. */
    uint32_t variant; /* Tells apart generated code that had one address at different times. */
};

struct frame {
    struct frame_key key;
    string_id name; /* In the machine's `names`; 0 unless the recording or a runtime gave one. */
    uint8_t site;   /* As a return address: an enum return_site plus one, or 0 until checked. */
};

/* A zeroed one is empty. */
struct frames {
    VEC(struct frame) list;
    struct table index;
};

static inline struct frame *frames_get(const struct frames *frames, frame_id id)
{
    return &frames->list.items[id - 1];
}

static inline frame_id frames_intern(struct frames *frames, struct frame_key key)
{
    const uint32_t hash = hash_pair(key.offset, (uint64_t)key.variant << 32 | key.segment);
    table_each_match (index, &frames->index, hash) {
        const struct frame_key *known = &frames->list.items[index].key;
        if (known->offset == key.offset && known->segment == key.segment &&
            known->variant == key.variant)
            return index + 1;
    }
    table_add(&frames->index, hash, frames->list.count);
    vec_push(&frames->list, (struct frame){.key = key});
    return (frame_id)frames->list.count;
}

static inline void frames_deinit(struct frames *frames)
{
    vec_free(&frames->list);
    table_deinit(&frames->index);
}

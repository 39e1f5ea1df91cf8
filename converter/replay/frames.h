/* The distinct places in code that stacks pass through. Each becomes a location of the profile. */
#pragma once

#include "lib/base/pool.h"

/* From 1. */
typedef uint32_t frame_id;

struct frame_key {
    uint64_t offset;  /* In the file; without a segment, the address. */
    uint32_t segment; /* Or 0. */
    uint32_t marker;  /* Unless 0, the name of a frame that stands for no code. */
};

struct stack_frame {
    struct frame_key key;
    string_id name; /* In the store's `names`. 0 unless the device gave one; or JIT_CONTESTED. */
    uint8_t
        return_kind; /* As a return address: an enum return_kind plus one, or 0 until checked. */
};

struct recent_frame {
    uint64_t offset;
    uint32_t segment;
    frame_id id;
};

/* A hit here is one access to memory where the index takes two, and a compiler's hot set fits. */
#define RECENT_FRAME_BITS 16

/* A zeroed one is empty. */
struct frame_table {
    VEC(struct stack_frame) list;
    struct table index;
    /* Of any frames, and of those that are known to be true callers. */
    struct recent_frame recent[1 << RECENT_FRAME_BITS], recent_callers[1 << RECENT_FRAME_BITS];
};

static inline struct stack_frame *frames_get(const struct frame_table *frames, frame_id id)
{
    return &frames->list.items[id - 1];
}

frame_id frames_intern(struct frame_table *frames, struct frame_key key);
/* Starts loading what frames_intern_fixed will read. */
void frames_prefetch(struct frame_table *frames, struct frame_key key);
/* A frame that is not interned, since its name belongs to one process and time. */
frame_id frames_add(struct frame_table *frames, struct frame_key key);
/* Frees what only interning needs. */
void frames_finish(struct frame_table *frames);

/* The one slot where a frame in a segment can be. */
static inline struct recent_frame *recent_frame_slot(struct recent_frame *recent,
                                                     struct frame_key key)
{
    return &recent[(key.offset + key.segment) * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_FRAME_BITS)];
}

static inline bool recent_frame_is(const struct recent_frame *slot, struct frame_key key)
{
    return slot->offset == key.offset && slot->segment == key.segment;
}

/* frames_intern, for a frame in a segment. */
static inline frame_id frames_intern_fixed(struct frame_table *frames, struct frame_key key)
{
    struct recent_frame *slot = recent_frame_slot(frames->recent, key);
    if (!recent_frame_is(slot, key))
        *slot = (struct recent_frame){key.offset, key.segment, frames_intern(frames, key)};
    return slot->id;
}

void frames_deinit(struct frame_table *frames);

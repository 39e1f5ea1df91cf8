/* Many small allocations that never move and are released together. A zeroed arena is empty. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "lib/base/memory.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t total_bytes;
};

void arena_add_block(struct arena *arena, size_t needed);

/* Uninitialized, and aligned for pointers and 64-bit integers. */
NEVER_NULL static inline void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        out_of_memory();
    size = (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
    if (size > arena->left || !arena->next)
        arena_add_block(arena, size);
    void *allocation = arena->next;
    arena->next += size;
    arena->left -= size;
    return allocation;
}

NEVER_NULL static inline void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

NEVER_NULL void *arena_zeroed(struct arena *arena, size_t size);

/* A terminated copy of exactly `length` bytes. */
NEVER_NULL char *arena_text(struct arena *arena, const char *text, size_t length);

/* Takes over all that `other` has allocated, and leaves it empty. */
void arena_adopt(struct arena *arena, struct arena *other);

/* Forgets every allocation, and keeps one block for the next ones. */
void arena_reset(struct arena *arena);
void arena_deinit(struct arena *arena);

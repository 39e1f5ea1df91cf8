/* Many small allocations that never move and are released together. A zeroed arena is empty. */
#pragma once

#include "lib/base/memory.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t total_bytes;
};

/* Uninitialized, and aligned for pointers and 64-bit integers. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
NEVER_NULL void *arena_zeroed(struct arena *arena, size_t size);
NEVER_NULL void *arena_copy(struct arena *arena, const void *bytes, size_t size);

/* A terminated copy of exactly `length` bytes. */
NEVER_NULL char *arena_text(struct arena *arena, const char *text, size_t length);

/* Takes over all that `other` has allocated, and leaves it empty. */
void arena_adopt(struct arena *arena, struct arena *other);

/* Forgets every allocation, and keeps one block for the next ones. */
void arena_reset(struct arena *arena);
void arena_deinit(struct arena *arena);

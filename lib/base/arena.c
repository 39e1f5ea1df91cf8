#include "lib/base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/limits.h"

#define SMALLEST_BLOCK KIB
#define LARGEST_BLOCK MIB

struct arena_block {
    struct arena_block *previous;
    size_t size;
    uint64_t bytes[];
};

void arena_add_block(struct arena *arena, size_t needed)
{
    const size_t usual = MIN_OF(arena->total_bytes + SMALLEST_BLOCK, LARGEST_BLOCK);
    const size_t size = MAX_OF(usual, needed);
    struct arena_block *block = xmalloc(sizeof *block + size);
    block->previous = arena->blocks;
    block->size = size;
    arena->blocks = block;
    arena->next = (char *)block->bytes;
    arena->left = size;
    arena->total_bytes += size;
}

void *arena_zeroed(struct arena *arena, size_t size)
{
    return memset(arena_alloc(arena, size), 0, size);
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

void arena_adopt(struct arena *arena, struct arena *other)
{
    struct arena_block **end = &arena->blocks;
    while (*end)
        end = &(*end)->previous;
    *end = other->blocks;
    arena->total_bytes += other->total_bytes;
    *other = (struct arena){0};
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *previous = block->previous;
        free(block);
        block = previous;
    }
}

void arena_reset(struct arena *arena)
{
    struct arena_block *newest = arena->blocks;
    if (!newest)
        return;
    free_blocks(TAKE(newest->previous));
    arena->next = (char *)newest->bytes;
    arena->left = arena->total_bytes = newest->size;
}

void arena_deinit(struct arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}

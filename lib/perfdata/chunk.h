/* Blocks of input, shared by count, so that a record waiting for its turn is never copied. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Several of the largest records, and small enough to stay in cache between read and use. */
#define CHUNK_SIZE ((size_t)256 * 1024)

/* A zeroed pool is ready. It outlives its chunks. */
struct chunk_pool {
    struct chunk *spares;
    size_t bytes_in_use;
};

struct chunk {
    struct chunk_pool *pool;
    struct chunk *next_spare;
    size_t references;
    uint8_t bytes[CHUNK_SIZE];
};

/* With one reference. */
struct chunk *chunk_create(struct chunk_pool *pool);

/* NULL is allowed. */
void chunk_release(struct chunk *chunk);

void chunk_pool_deinit(struct chunk_pool *pool);

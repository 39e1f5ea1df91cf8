/* Blocks of input, shared by count, so that a record waiting for its turn is never copied. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Several of the largest records, and small enough to stay in cache between read and use. */
#define CHUNK_SIZE ((size_t)256 * 1024)
#define MAPPED_CHUNK_SIZE (8 * CHUNK_SIZE)

/* A zeroed pool is ready. It outlives its chunks. */
struct chunk_pool {
    struct input_chunk *spares;
    size_t bytes_in_use; /* In chunks that have references. */
    size_t bytes_lent;   /* In those that have only loans. */
};

struct input_chunk {
    struct chunk_pool *pool;
    struct input_chunk *next_spare;
    size_t references, loans;
    uint8_t *bytes;
    size_t size;
    uint8_t storage[]; /* Unless it is mapped. */
};

/* CHUNK_SIZE bytes to fill, with one reference. */
struct input_chunk *chunk_create(struct chunk_pool *pool);

/*
 * A window on a file, from a multiple of CHUNK_SIZE; NULL if the file cannot be mapped. Most of a
 * stack copy is never looked at, and mapping spares reading it.
 */
struct input_chunk *chunk_map(struct chunk_pool *pool, int fd, uint64_t offset, size_t size);

/* NULL is allowed. */
void chunk_release(struct input_chunk *chunk);

/* Turns a reference into a loan, which keeps the bytes for a record that has had its turn. */
void chunk_lend(struct input_chunk *chunk);
void chunk_return(struct input_chunk *chunk);

void chunk_pool_deinit(struct chunk_pool *pool);

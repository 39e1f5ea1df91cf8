#include "lib/perfdata/chunk.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "lib/base/memory.h"

static struct input_chunk *hand_out(struct chunk_pool *pool, struct input_chunk *chunk,
                                    uint8_t *bytes, size_t size)
{
    *chunk = (struct input_chunk){.pool = pool, .references = 1, .bytes = bytes, .size = size};
    pool->bytes_in_use += size;
    return chunk;
}

struct input_chunk *chunk_create(struct chunk_pool *pool)
{
    struct input_chunk *chunk = pool->spares;
    if (chunk)
        pool->spares = chunk->next_spare;
    else
        chunk = xmalloc(sizeof *chunk + CHUNK_SIZE);
    return hand_out(pool, chunk, chunk->storage, CHUNK_SIZE);
}

struct input_chunk *chunk_map(struct chunk_pool *pool, int fd, uint64_t offset, size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, (off_t)offset);
    return bytes == MAP_FAILED ? NULL : hand_out(pool, NEW(struct input_chunk), bytes, size);
}

static void recycle(struct input_chunk *chunk)
{
    if (chunk->bytes != chunk->storage) {
        munmap(chunk->bytes, chunk->size);
        free(chunk);
        return;
    }
    chunk->next_spare = chunk->pool->spares;
    chunk->pool->spares = chunk;
}

void chunk_release(struct input_chunk *chunk)
{
    if (!chunk || --chunk->references)
        return;
    chunk->pool->bytes_in_use -= chunk->size;
    if (chunk->loans)
        chunk->pool->bytes_lent += chunk->size;
    else
        recycle(chunk);
}

void chunk_lend(struct input_chunk *chunk)
{
    chunk->loans++;
    chunk_release(chunk);
}

void chunk_return(struct input_chunk *chunk)
{
    if (--chunk->loans || chunk->references)
        return;
    chunk->pool->bytes_lent -= chunk->size;
    recycle(chunk);
}

void chunk_pool_deinit(struct chunk_pool *pool)
{
    while (pool->spares) {
        struct input_chunk *spare = pool->spares;
        pool->spares = spare->next_spare;
        free(spare);
    }
}

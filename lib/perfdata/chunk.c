#include "lib/perfdata/chunk.h"

#include <stdlib.h>

#include "lib/base/memory.h"

struct chunk *chunk_create(struct chunk_pool *pool)
{
    struct chunk *chunk = pool->spares;
    if (chunk)
        pool->spares = chunk->next_spare;
    else
        chunk = xmalloc(sizeof *chunk);
    chunk->pool = pool;
    chunk->references = 1;
    pool->bytes_in_use += CHUNK_SIZE;
    return chunk;
}

void chunk_release(struct chunk *chunk)
{
    if (!chunk || --chunk->references)
        return;
    chunk->next_spare = chunk->pool->spares;
    chunk->pool->spares = chunk;
    chunk->pool->bytes_in_use -= CHUNK_SIZE;
}

void chunk_pool_deinit(struct chunk_pool *pool)
{
    while (pool->spares) {
        struct chunk *spare = pool->spares;
        pool->spares = spare->next_spare;
        free(spare);
    }
}

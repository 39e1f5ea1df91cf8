#include "lib/base/read_ahead.h"

#include "lib/base/limits.h"

/* A few milliseconds of inflating, beside which starting a thread is nothing. */
#define BLOCK_BYTES MIB

static void *read_block(void *argument)
{
    struct read_ahead *ahead = argument;
    ahead->block.count = 0;
    vec_reserve(&ahead->block, BLOCK_BYTES);
    ahead->failure =
        source_read(ahead->source, ahead->block.items, BLOCK_BYTES, &ahead->block.count);
    return NULL;
}

struct error *read_ahead_take(struct read_ahead *ahead, byte_buffer *bytes, bool *is_last)
{
    if (ahead->is_under_way)
        background_wait(&ahead->background);
    else
        read_block(ahead);
    ahead->is_under_way = false;
    TRY(TAKE(ahead->failure));
    buffer_append(bytes, ahead->block.items, ahead->block.count);
    ahead->stored_bytes = source_stored_bytes(ahead->source);
    *is_last = ahead->block.count < BLOCK_BYTES;
    ahead->is_under_way = ahead->may_use_thread && !*is_last;
    if (ahead->is_under_way)
        background_start(&ahead->background, read_block, ahead);
    return NULL;
}

void read_ahead_deinit(struct read_ahead *ahead)
{
    background_wait(&ahead->background);
    error_destroy(ahead->failure);
    vec_free(&ahead->block);
}

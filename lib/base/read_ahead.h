/* A source in blocks, of which the next is read and decompressed while the last is in use. */
#pragma once

#include "lib/base/background.h"
#include "lib/base/source.h"

/* Zeroed but for its first two fields, it is ready. Until the end, the source is its alone. */
struct read_ahead {
    struct source *source;
    bool may_use_thread;

    struct background background;
    byte_buffer block;
    struct error *failure;
    bool is_under_way;
    uint64_t stored_bytes; /* As source_stored_bytes, for the blocks that have been taken. */
};

/* Appends the next block, and sets `*is_last` if no more will come. */
MUST_CHECK struct error *read_ahead_take(struct read_ahead *ahead, byte_buffer *bytes,
                                         bool *is_last);
void read_ahead_deinit(struct read_ahead *ahead);

/* Reading a perf map that its runtime goes on adding to, and may write anew. */
#pragma once

#include "lib/jit/formats.h"

/* A zeroed one has read nothing. */
struct map_follower {
    uint64_t offset; /* The end of the last whole line. */
    uint64_t digest; /* Of the lines up to there. */
    /* The file as it was last seen, and when that was on the wall clock. */
    uint64_t size, modified, seen;
};

struct map_listener {
    jit_visitor *on_function;
    void (*on_rewrite)(void *context); /* The lines so far are gone, and all of the file follows. */
    void *context;
};

/* Tells of the whole lines that are new since the last call. */
void map_follower_read(struct map_follower *follower, int fd, struct map_listener listener);

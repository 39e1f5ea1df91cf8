/*
 * Names for one address space's generated code, which may put different functions at one address
 * over time. A frame takes the name that its address has when it is sampled. One that has none
 * then waits for a later note or, when the process ends, for its jitdump and perf map as a whole.
 */
#pragma once

#include "converter/replay/frames.h"
#include "lib/base/map.h"
#include "lib/base/observer.h"
#include "lib/jit/table.h"

/* What all address spaces share. */
struct name_store {
    struct frame_table frames;
    struct string_pool names;
    const struct observer *observer;
    VEC(struct jit_entry) retracted; /* Names that turned out doubtful at these addresses. */
    struct table retracted_index;
};

void name_store_retract(struct name_store *store, struct jit_entry entry);
/* The name of a frame at this address, or JIT_CONTESTED if it has been retracted. */
string_id name_store_confirm(const struct name_store *store, string_id name, uint64_t address);
void name_store_deinit(struct name_store *store);

/* A zeroed one is empty. */
struct runtime_names {
    struct jit_table current;
    struct map waiting; /* From an address to the number of its frame. */
    struct followed_dump *dump;
};

/* Replaces what was at the entry's addresses, and gives its name to the frames that wait there. */
void runtime_names_add(struct runtime_names *names, struct name_store *store,
                       struct jit_entry entry);

/*
 * Starts to follow a jitdump, which the process mapped at `mapped_time`. Unless the recording is on
 * the same clock as the dump, that moment is what ties their times together.
 */
void runtime_names_follow(struct runtime_names *names, const char *path, uint64_t mapped_time,
                          bool is_monotonic);

/* The frame for an address sampled at `time`. The key has no variant yet. */
frame_id runtime_names_frame(struct runtime_names *names, struct name_store *store,
                             struct frame_key key, uint64_t address, uint64_t time);

/* Names what is waiting from the jitdump, then from the perf map at `map_path`, if any. */
void runtime_names_settle(struct runtime_names *names, struct name_store *store,
                          const char *map_path);
void runtime_names_deinit(struct runtime_names *names);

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
};

void name_store_deinit(struct name_store *store);

struct frame_use {
    frame_id frame;
    uint64_t last_time;
};

/* A zeroed one is empty. */
struct runtime_names {
    struct jit_table current;
    /* From an address to the latest frame there, as its position in `uses`, from 1. */
    struct map waiting, named;
    VEC(struct frame_use) uses;
    struct followed_dump *dump;
};

/* Replaces what was at the entry's addresses, and gives its name to the frames that wait there. */
void runtime_names_add(struct runtime_names *names, struct name_store *store,
                       struct jit_entry entry);

/* Takes the entry's name from the frames at its addresses that were sampled at its time or later.
 */
void runtime_names_retract(struct runtime_names *names, struct name_store *store,
                           struct jit_entry entry);

/*
 * Starts to follow a jitdump, which the process mapped at `mapped_time`. Unless the recording is on
 * the same clock as the dump, that moment is what ties their times together.
 */
void runtime_names_follow(struct runtime_names *names, const char *path, uint64_t mapped_time,
                          bool is_monotonic);

/* The frame for an address sampled at `time`. */
frame_id runtime_names_frame(struct runtime_names *names, struct name_store *store,
                             struct frame_key key, uint64_t address, uint64_t time);

/* Names what is waiting from the jitdump, then from the perf map at `map_path`, if any. */
void runtime_names_settle(struct runtime_names *names, struct name_store *store,
                          const char *map_path);
void runtime_names_deinit(struct runtime_names *names);

/*
 * Names for one address space's generated code, which may put different functions at one address
 * over time. A frame takes the name that its address has when it is sampled. One that has none
 * then waits for a later note or, when the process ends, for its jitdump and perf map as a whole.
 */
#pragma once

#include "converter/replay/jit_files.h"
#include "converter/stacks/frames.h"
#include "lib/base/observer.h"
#include "lib/jit/formats.h"

/* What all address spaces share. */
struct name_store {
    struct frame_table frames;
    struct string_pool names;
    uint32_t waiting_spaces;
    const struct observer *observer;
};

struct timed_name {
    uint64_t start, end, time;
    string_id name;
};
typedef VEC(struct timed_name) timed_name_list;

struct waiting_frame {
    uint64_t address;
    frame_id frame;
};

/* A zeroed one is empty. */
struct runtime_names {
    struct address_space current; /* Each region's owner is a name's ID. */
    VEC(struct waiting_frame) waiting;
    uint32_t waiting_variant;
    struct followed_dump *dump;
};

string_id name_store_intern(struct name_store *store, struct text_span name);

/* Replaces what was at these addresses; a name of 0 leaves nothing there. */
void runtime_names_add(struct runtime_names *names, struct name_store *store, uint64_t start,
                       uint64_t end, string_id name);

string_id runtime_names_find(const struct runtime_names *names, uint64_t address);

/*
 * Starts to follow a jitdump, which the process mapped at `mapped_time`. Unless the recording is on
 * CLOCK_MONOTONIC as the dump is, that moment is what ties their times together.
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

/*
 * Waits that have begun. Where a sample is taken as a thread leaves the CPU, its stack is known at
 * once, and its weight only when the thread is next seen to run. It is kept here until then.
 */
#pragma once

#include "converter/replay/stream.h"

/* Zeroed but for its first two fields, it is empty. */
struct open_waits {
    /* Gets each sample back, with the time from its start to its end as its weight. */
    void (*take)(void *context, const struct stream_sample *wait);
    void *context;

    VEC(struct open_wait *) list; /* One for each thread that has ever waited. */
    struct map by_thread;
    uint64_t latest_time;
    size_t bytes_held;
};

/* Keeps a copy of the sample. Its thread has no open wait. */
void waits_begin(struct open_waits *waits, const struct stream_sample *sample);

/* The thread was on a CPU at this time, which ends any wait of its own. */
void waits_see_thread(struct open_waits *waits, uint32_t tid, uint64_t time);

/* Ends the rest at the latest time that any thread was seen. */
void waits_flush(struct open_waits *waits);
void waits_deinit(struct open_waits *waits);

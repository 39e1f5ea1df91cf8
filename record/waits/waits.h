/*
 * The time that threads spend off the CPU.
 *
 * The kernel reports every switch, so each wait's length is exact. Stacks cost far more, so only
 * some waits get one: those that the kernel samples as they begin, and those that last long enough
 * for us to read the thread from /proc (blocked_thread.h). A wait without a stack adds its time to
 * a debt that its thread keeps for waits of about that length, and the next such wait that has a
 * stack takes the debt on. So a thread's total stays exact, and its split by stack is a fair
 * sample.
 *
 * Short waits are written a sampling period at a time, so the file grows with time alone.
 */
#pragma once

#include "record/record.h"
#include "record/stacks/stacks.h"
#include "record/waits/blocked_thread.h"

/* Its fields up to `context` are set, and the rest are zero. */
struct wait_tracker {
    struct live_unwinder *stacks;
    uint64_t period;
    size_t stack_bytes;
    void (*write)(void *context, const struct emitted_sample *sample);
    void *context;

    struct map threads;
    VEC(uint32_t) unread; /* The threads whose waits may need a look, oldest first. */
    uint64_t random_count;
    bool has_gap;
    struct blocked_thread blocked;
    struct wait_account account;
};

/* For a target that was running: any of its threads may be waiting already. */
void waits_attach(struct wait_tracker *waits, uint64_t time);

/* Takes a sample of the event of waits, or a switch, in time order. */
void waits_take(struct wait_tracker *waits, const struct live_sample *sample);
void waits_end_thread(struct wait_tracker *waits, uint32_t tid);

/*
 * Reads the stacks of waits that go on and have none, for a moment or, with `reads_all`, until it
 * is done. All switches up to `time` have been taken. Returns the nanoseconds until it is due
 * again.
 */
uint64_t waits_look(struct wait_tracker *waits, uint64_t time, bool reads_all);

/* Writes long waits as far as `time`, so that a kill loses little of them. The last writes all. */
void waits_save(struct wait_tracker *waits, uint64_t time, bool is_last);

void wait_tracker_deinit(struct wait_tracker *waits);

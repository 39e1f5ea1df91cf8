/*
 * From a sample as the kernel took it to its record, and the notes that its frames need.
 *
 * stacks.c runs lib/unwind over the tracker's processes. stack_ends.h learns from the result how
 * much of each thread's stack is worth copying.
 */
#pragma once

#include "lib/perfdata/emit.h"
#include "record/record.h"
#include "record/stacks/stack_ends.h"
#include "record/tasks/kernel_names.h"
#include "record/tasks/tracker.h"

/* What a stack lacks, as the recording's totals count it. */
struct stack_flaws {
    bool stops_short;
    size_t stop;           /* Its place in the totals. */
    enum script_loss loss; /* Only one that passes with time. */
};

static inline int stack_flaws_count(struct stack_flaws flaws)
{
    return flaws.stops_short + (flaws.loss != SCRIPT_NO_LOSS);
}

struct live_unwinder {
    enum unwind_mode mode;
    const struct host_platform *platform;
    const struct arch *archs[2]; /* Of a 64-bit process and of a 32-bit one. */
    struct tracker *tracker;
    struct kernel_names *kernel_names;
    size_t event_copy_bytes; /* The most that a perf event copies. BPF copies no less. */

    /* These are of the sample in hand. A frame is usually in the same region as the last. */
    struct process *process;
    const struct region *noted;   /* Its frames need no more notes. */
    const struct region *located; /* `module` is its binary's. */
    struct unwind_module *module;

    struct unwind_result *result;
    struct stack_flaws flaws; /* Of the last stack. */
    VEC(uint64_t) chain;
    uint64_t stack_count;
    struct stop_totals stops;
};

void stacks_init(struct live_unwinder *stacks, const struct record_options *options,
                 const struct host_platform *platform, struct tracker *tracker,
                 struct kernel_names *kernel_names, size_t event_copy_bytes);
void stacks_deinit(struct live_unwinder *stacks);

/*
 * Writes the notes that the sample needs, and returns what its record is to hold. That lasts until
 * the next call, or until the sample's ring moves on.
 */
struct emitted_sample stacks_read(struct live_unwinder *stacks, const struct live_sample *taken);

/* Takes a stack out of the totals, because another reading of it is written instead. */
void stacks_discard(struct live_unwinder *stacks, struct stack_flaws flaws);

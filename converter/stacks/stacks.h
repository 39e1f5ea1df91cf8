/*
 * A sample's stack as frames: from its call chain, its branches, or its registers and stack.
 *
 * stacks.c picks the source, and calls the unwinder for a copy of the stack. frame_chain.c mends
 * a chain that came from frame pointers, moved_chain.c takes one that another tool unwound, and
 * stack_frames.h is what they share. Before any of that, deferred.c joins a sample to a user stack
 * that the kernel wrote later.
 */
#pragma once

#include "converter/replay/account.h"
#include "converter/replay/code.h"
#include "lib/perfdata/sample.h"

/* Zeroed but for its first two fields, it is ready. */
struct stack_builder {
    struct recorded_code *code;
    struct replay_account *account;

    VEC(frame_id) stack; /* The last one built, leaf first. */

    /* The sample at hand. */
    struct process *process;
    uint64_t time;
    struct region recent; /* A copy, since neighbouring frames are mostly in one binary. */

    const char *machine_name;
    const struct arch *arch; /* The kernel's; NULL until known, and if we cannot unwind it. */
    bool has_thumb_bit;
    frame_id truncated;
    frame_id roots[64]; /* Some callers at which a chain of frame pointers may end. */
    size_t frames_at_last_release;
    struct unwind_result *unwound_stack;
    struct region elsewhere[MODE_GUEST_USER + 1];
};

void stack_build(struct stack_builder *builder, struct process *process,
                 const struct recorded_event *event, const struct perf_sample *sample);

/*
 * Starts loading what the leaf of a coming record will need, if it is in the last stack's binary.
 * Leaves vary far more than callers do, and mostly miss the cache. The record may be NULL.
 */
void stack_prefetch(const struct stack_builder *builder, const struct perf_record *record);

/* The frame of FRAME_LOST or FRAME_TRUNCATED. */
frame_id stack_marker(struct stack_builder *builder, const char *name);

void stack_builder_deinit(struct stack_builder *builder);

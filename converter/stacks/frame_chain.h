/* Mending the user stack that the kernel got by following frame pointers. */
#pragma once

#include "converter/stacks/stacks.h"

/* In a chain, unless its event says otherwise. */
#define KERNEL_MOST_FRAMES 127

/*
 * Pushes the callers of the interrupted address `leaf`, as far as they can be true, and steps
 * `chain` past them. False if the stack was ended short.
 */
bool frame_chain_follow(struct stack_builder *builder, const struct recorded_event *event,
                        const struct perf_sample *sample, uint64_t leaf, struct cursor *chain);

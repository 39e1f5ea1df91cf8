/* One stack's unwinding in progress, and the steps that take it from a frame to its caller. */
#pragma once

#include "lib/unwind/frame.h"
#include "lib/unwind/unwind.h"

struct stack_walk {
    const struct unwind_sample *sample;
    struct frame_state frame;
    struct unwind_frame *current;
    size_t position;           /* Of `current`. */
    struct unwind_place place; /* Of the current address, without its Thumb bit. */
    /* After a frame record that may be anywhere in its frame, the stack pointer is a bound. */
    bool sp_is_guess;
    bool came_from_vdso;
    bool is_at_found_record; /* The frame pointer is the current function's, whatever its rule. */
    bool is_on_goroutine;
    size_t system_stack_bytes; /* Those used before the goroutine's. */
    size_t prefetched;         /* Bytes of the copy. */
};

/* Moves to the caller, whose frame it returns in `caller`, or else says why it cannot. */
bool walk_step(struct stack_walk *walk, const struct unwind_rule *rule, struct unwind_frame *caller,
               enum stop_cause *end);

/* Likewise, for RULE_STEP_ON_GOROUTINE and RULE_STEP_FROM_GO_VDSO. */
bool walk_step_on_goroutine(struct stack_walk *walk, const struct unwind_rule *rule,
                            struct unwind_frame *caller, enum stop_cause *end);
bool walk_step_from_go_vdso(struct stack_walk *walk, const struct unwind_rule *rule,
                            struct unwind_frame *caller, enum stop_cause *end);

/*
 * For a walk whose next return address lies past the copy: adds the callers that the sample's
 * chain of frame pointers vouches for. `first_fp` is the sampled frame pointer.
 */
void walk_past_copy(struct stack_walk *walk, uint64_t first_fp, struct unwind_result *result);

/* For a blocked thread: works out the frame pointer or link register, if the rule needs one. */
void walk_recover_registers(struct stack_walk *walk, const struct unwind_rule *rule);

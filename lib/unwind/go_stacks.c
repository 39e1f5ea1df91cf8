/* The steps from Go's system stack back to the goroutine that left for it. */
#include "lib/unwind/walk.h"

/* Of the Go functions that call the vDSO. */
#define LARGEST_VDSO_CALLER_FRAME 64

static bool is_within(uint64_t start, struct cursor copy, uint64_t address)
{
    return address - start < copy.left;
}

static void move_to_goroutine(struct stack_walk *walk, uint64_t sp)
{
    struct frame_state *frame = &walk->frame;
    walk->is_on_goroutine = true;
    walk->system_stack_bytes = frame->used_bytes;
    walk->prefetched = 0;
    frame->stack = walk->sample->goroutine.bytes;
    frame->stack_address = walk->sample->goroutine.address;
    set_register(&frame->registers, frame->arch->sp, sp);
}

/* Only while systemstack has called its argument is it sure that the stacks have been switched. */
bool walk_step_on_goroutine(struct stack_walk *walk, const struct unwind_rule *rule,
                            struct unwind_frame *caller, enum stop_cause *end)
{
    const struct goroutine_copy *goroutine = &walk->sample->goroutine;
    *end = STOP_GO_CHANGED_STACKS;
    if (!goroutine->starts_at_sp || walk->is_on_goroutine || walk->current->is_interrupted)
        return false;
    move_to_goroutine(walk, goroutine->address);
    return walk_step(walk, rule, caller, end);
}

/* The register is set during the call, and whenever the thread is off its goroutine's stack. */
bool walk_step_from_go_vdso(struct stack_walk *walk, const struct unwind_rule *rule,
                            struct unwind_frame *caller, enum stop_cause *end)
{
    struct frame_state *frame = &walk->frame;
    const struct goroutine_copy *goroutine = &walk->sample->goroutine;
    const bool has_left_goroutine =
        goroutine->bytes.left && !goroutine->starts_at_sp && !walk->is_on_goroutine;
    const uint64_t sp = frame->registers.values[frame->arch->sp];
    uint64_t kept;
    *end = STOP_GO_CHANGED_STACKS;
    /* Only the vDSO's tables could say where it has put the register. */
    if (walk->came_from_vdso || !frame_register(frame, frame->arch->go_kept_sp, &kept))
        return false;
    if (has_left_goroutine && is_within(goroutine->address, goroutine->bytes, kept)) {
        move_to_goroutine(walk, kept);
    } else if (!walk->current->is_interrupted &&
               is_within(frame->stack_address, frame->stack, kept)) {
        set_register(&frame->registers, frame->arch->sp, kept);
    } else if (!walk->current->is_interrupted || sp - kept > LARGEST_VDSO_CALLER_FRAME) {
        /* What lies above the stack pointer may be stale, and look like a caller. */
        *end = has_left_goroutine ? STOP_COPY_TOO_SMALL : STOP_GO_CHANGED_STACKS;
        return false;
    }
    return walk_step(walk, rule, caller, end);
}

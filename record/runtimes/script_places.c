#include "record/runtimes/script_places.h"

/* An anchor further than this above the last native frame is on some other stack. */
#define LARGEST_STACK (8 * MIB)
#define NO_ANCHOR 1

static bool is_in(struct elf_symbol function, struct unwind_frame frame)
{
    const uint64_t address = frame.address - !frame.is_interrupted;
    return address >= (function.start & ~UINT64_C(1)) && address < function.end;
}

static bool is_loop(const struct interpreter *interpreter, const struct unwind_result *stack,
                    size_t native)
{
    return is_in(interpreter->loop, stack->frames[native]) ||
           (native + 1 < stack->count &&
            is_in(interpreter->loop_caller, stack->frames[native + 1]));
}

static size_t count_loops(const struct interpreter *interpreter, const struct unwind_result *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->count; i++)
        count += is_loop(interpreter, stack, i);
    return count;
}

bool script_is_running(const struct interpreter *interpreter, const struct unwind_result *stack)
{
    return count_loops(interpreter, stack) > 0;
}

/* Steps `*native` up to the frame that holds the anchor. */
static bool find_holder(const struct unwind_result *stack, uint64_t anchor, size_t *native)
{
    for (; *native < stack->count; ++*native) {
        if (anchor < stack->frames[*native].sp)
            return false;
        const uint64_t end = *native + 1 < stack->count ? stack->frames[*native + 1].sp : 0;
        if (anchor < end)
            return true;
    }
    const bool may_go_on = stack->end != STOP_AT_ROOT || stack->went_past_copy;
    return may_go_on && anchor - stack->frames[0].sp < LARGEST_STACK;
}

/* Frames that no anchor follows are of a call whose start was too deep to copy. */
static bool place_by_anchors(const struct script_record *record, const struct unwind_result *stack,
                             placed_script_list *placed)
{
    size_t native = 0, first = 0;
    for (const struct script_frame *frame = record->frames; frame < record->frames + record->count;
         frame++) {
        if (frame->code)
            vec_push(placed, (struct placed_script){frame, SIZE_MAX});
        if (!frame->anchor || first == placed->count)
            continue;
        if (!find_holder(stack, frame->anchor, &native))
            return false;
        for (; first < placed->count; first++)
            placed->items[first].native = native;
        native += native < stack->count;
    }
    return first == placed->count || record->outcome == SCRIPT_TOO_DEEP;
}

/*
 * One run of the loop for each frame. The counts may differ, as when the innermost run has only
 * just begun, so they are paired from the root if both stacks reach it.
 */
static bool place_by_counting(const struct interpreter *interpreter,
                              const struct script_record *record, const struct unwind_result *stack,
                              placed_script_list *placed)
{
    const size_t loops = count_loops(interpreter, stack);
    const bool are_whole = stack->end == STOP_AT_ROOT && record->outcome == SCRIPT_WHOLE;
    size_t spare_loops = are_whole && loops > record->count ? loops - record->count : 0;
    size_t spare_frames = are_whole && loops < record->count ? record->count - loops : 0;
    for (size_t i = 0, native = 0; i < record->count; i++) {
        while (native < stack->count &&
               (!is_loop(interpreter, stack, native) || (spare_loops && spare_loops--)))
            native++;
        vec_push(placed, (struct placed_script){&record->frames[i], native});
        if (spare_frames)
            spare_frames--;
        else
            native += native < stack->count;
    }
    return loops > 0;
}

/* The same, where a run of the loop has many frames, of which the outermost has an anchor. */
static void place_by_calls(const struct interpreter *interpreter,
                           const struct script_record *record, const struct unwind_result *stack,
                           placed_script_list *placed)
{
    const size_t loops = count_loops(interpreter, stack);
    const bool are_whole = stack->end == STOP_AT_ROOT && record->outcome == SCRIPT_WHOLE;
    if (!loops && stack->end == STOP_AT_ROOT)
        return;
    size_t calls = 0;
    for (size_t i = 0; i < record->count; i++)
        calls += record->frames[i].anchor != 0;
    size_t spare_loops = are_whole && loops > calls ? loops - calls : 0;
    size_t spare_calls = are_whole && loops < calls ? calls - loops : 0;
    for (size_t i = 0, native = 0; i < record->count; i++) {
        const struct script_frame *frame = &record->frames[i];
        while (native < stack->count &&
               (!is_loop(interpreter, stack, native) || (spare_loops && spare_loops--)))
            native++;
        if (frame->code)
            vec_push(placed, (struct placed_script){frame, native});
        if (frame->anchor && spare_calls)
            spare_calls--;
        else if (frame->anchor)
            native += native < stack->count;
    }
}

bool script_place(const struct interpreter *interpreter, const struct script_record *record,
                  const struct unwind_result *stack, placed_script_list *placed)
{
    if (!stack->count || !record->count)
        return true;
    if (interpreter->walk.kind != SCRIPT_PYTHON) {
        place_by_calls(interpreter, record, stack, placed);
        return true;
    }
    if (record->frames[0].anchor == NO_ANCHOR)
        return place_by_counting(interpreter, record, stack, placed);
    if (!place_by_anchors(record, stack, placed))
        return false;
    size_t native = 0;
    vec_each (script, placed) {
        while (script->native == SIZE_MAX && native < stack->count &&
               !is_loop(interpreter, stack, native))
            native++;
        if (script->native == SIZE_MAX)
            script->native = native;
        else
            native = MIN_OF(script->native + 1, stack->count);
    }
    return true;
}

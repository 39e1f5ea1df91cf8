/* Which native frame runs each of a sample's script frames. */
#pragma once

#include "lib/unwind/unwind.h"
#include "record/runtimes/runtime.h"

struct placed_script {
    const struct script_frame *frame;
    size_t native; /* A position among the native frames, or their count if it is past the last. */
    uint64_t address; /* For the recording. It is left 0. */
};
typedef VEC(struct placed_script) placed_script_list;

/* Whether the native stack passes through the interpreter's loop. */
bool script_is_running(const struct interpreter *interpreter, const struct unwind_result *stack);

/* Appends the frames, innermost first. False if they cannot be this stack's. */
bool script_place(const struct interpreter *interpreter, const struct script_record *record,
                  const struct unwind_result *stack, placed_script_list *placed);

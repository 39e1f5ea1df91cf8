/* Steps through the frames of a JVM's generated code, and lists the methods that they run. */
#pragma once

#include "lib/unwind/unwind.h"
#include "record/record.h"
#include "record/runtimes/hotspot_code.h"

struct java_frame {
    size_t native; /* Its position among the native frames. */
    uint64_t method;
    uint32_t bytecode_index;
};

struct hotspot_walk {
    struct hotspot_code code;
    VEC(struct java_frame) frames; /* Innermost first. */
    size_t next_native;            /* The position after the last frame that ran a method. */
    enum script_loss loss;
};

/* As unwind_stepper. It adds to `frames`, and sets `loss` if they are not to be believed. */
bool hotspot_step(struct hotspot_walk *walk, struct frame_state *frame, size_t position,
                  bool is_interrupted, struct unwind_caller *caller);

/* A sample's frames, kept from the start of a wait until there is time to write them with. */
#pragma once

#include "record/stacks/stacks.h"

struct kept_stack {
    struct emitted_sample fields; /* They point into `copies`. */
    enum wait_state state;
    struct stack_flaws flaws;
    uint64_t time;  /* It is of a wait only if the thread did not resume before then. */
    uint64_t epoch; /* For its owner to tell whether the addresses still mean the same. */
    uint64_t copies[];
};

/* The caller frees it. `register_count` applies if the sample has registers. */
struct kept_stack *kept_stack_create(struct emitted_sample sample, size_t register_count);

/* Why stacks stop short, and what would help, in the same words for record and for convert. */
#pragma once

#include "lib/unwind/stop.h"

/* How the recorder sampled. The size is the most that a sample copied, or 0 if unknown. */
struct stop_context {
    bool uses_bpf;
    uint64_t stack_bytes;
};

/* For a stack that our recorder unwound: "where..." or "in...". The caller frees it. */
char *stop_describe_place(const struct stop_total *stop, struct stop_context context);
/* What to do about it, or NULL. */
const char *stop_remedy(const struct stop_total *stop, struct stop_context context);

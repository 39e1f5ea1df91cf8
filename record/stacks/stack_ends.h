/*
 * Where each thread's stack ends, as unwinding reveals it. Left to itself the BPF program copies
 * until memory ends, which for a thread is often far past its stack, and gives up at a wide gap.
 */
#pragma once

#include "bpf/sampler.h"
#include "lib/unwind/unwind.h"

/* A zeroed one knows nothing. Threads whose IDs collide take each other's place. */
struct stack_ends {
    struct stack_end {
        uint32_t tid;
        uint16_t agreements; /* Whole stacks in a row that have ended at `seen`. */
        uint16_t mistakes;   /* How often a stack went on past an end that had been agreed on. */
        uint64_t seen, advised;
    } threads[SAMPLER_KNOWN_THREADS];
};

/* What unwinding one copy showed. */
struct stack_reading {
    uint32_t tid;
    uint64_t sp;
    size_t copied_bytes, used_bytes;
    enum stop_cause end;
};

/*
 * The address up to which the thread's stack should be copied from now on, or 0 for no change. A
 * sample copies `most_bytes` at most.
 */
uint64_t stack_ends_learn(struct stack_ends *ends, struct stack_reading reading, size_t most_bytes);

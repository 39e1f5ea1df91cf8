/* The BPF program's settings, and the sample that its parts put together. */
#pragma once

#include "bpf/sampler.h"
#include "bpf/scripts.h"

/* No page is smaller, and a read fails whole if any of its pages is absent. */
#define PIECE_BYTES 4096
/* A goroutine's stack is copied only after less than this of Go's system stack. */
#define SYSTEM_STACK_LIMIT (16 * 1024)

const volatile struct sampler_settings settings = {0};

struct draft {
    struct sampler_record record;
    /* The excess is for the verifier. */
    __u8 user[SAMPLER_STACK_BYTES + SYSTEM_STACK_LIMIT + 2 * PIECE_BYTES];
    /* Kept here, where the verifier does not follow each value that they may take. */
    __u64 wanted, widest_gap;
    __u64 system_thread; /* The `runtime.m`, while Go is on its system stack. */
    struct script_draft script;
};

/* One sample, from either backend. It points into a ring, and lasts until the ring moves on. */
#pragma once

#include "lib/perfdata/emit.h"
#include "lib/unwind/unwind.h"

/* How far apart a perf event and the BPF program may put the time of one sample, in nanoseconds. */
#define SCRIPT_TIME_SLACK 1000000

enum live_kind {
    LIVE_SAMPLE,
    LIVE_SCRIPT_FRAMES, /* Those of an interpreter, for a sample that is about to come. */
    /* These have only an origin, and come only when waits are recorded. */
    LIVE_BLOCKED,
    LIVE_PREEMPTED,
    LIVE_RESUMED,
    LIVE_SWITCHES_LOST, /* Some of the three above were dropped, from this time on. */
};

struct live_sample {
    struct emitted_sample fields; /* Its user chain, if any, is from frame pointers. */
    enum live_kind kind;
    uint32_t event;
    bool knows_stack_end; /* The program said where it is, so there is nothing to learn. */
    /* Unless 0, it is of a blocked thread, and has only these registers, in perf's numbering. */
    uint64_t few_registers;
    struct goroutine_copy goroutine;
    const struct script_record *script;
};

/* The record has its event, and is aligned to 8 bytes. False if it is too short. */
bool sample_decode(const struct perf_record *record, struct live_sample *sample);

/* The value of the register that perf numbers `number`, which must be in `mask`. */
uint64_t sample_register(const struct live_sample *sample, uint64_t mask, unsigned number);

/* One sample, from either backend. It points into a ring, and lasts until the ring moves on. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/perfdata/format.h"
#include "lib/unwind/unwind.h"

/* Who, when and where: the end of every record. */
struct sample_id {
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu;
};

/* Leaf first, without context markers. */
struct call_chain {
    const uint64_t *addresses;
    size_t count;
};

struct live_sample {
    struct sample_id origin;
    uint64_t address;
    bool in_kernel;
    struct call_chain kernel_chain;
    struct call_chain user_chain; /* By frame pointers. */

    /* Or else the process's state, unless `abi` is REGISTER_ABI_NONE. */
    enum register_abi abi;
    const uint64_t *registers; /* One for each bit of the platform's mask. */
    struct cursor stack;
    bool knows_stack_end; /* The program said where it is, so there is nothing to learn. */
    struct goroutine_copy goroutine;
};

/* The fields that our events ask for, before any registers and stack. */
#define SAMPLE_FIELDS (SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU | SAMPLE_CALLCHAIN)

/* A record as the kernel writes it, aligned to 8 bytes. */
struct raw_record {
    enum record_type type;
    uint16_t misc;
    struct cursor body;
};

/* Of any record from our events. */
struct sample_id origin_decode(const struct raw_record *record);

/* `register_count` is 0 if the event copies no user state. False if the record is too short. */
bool sample_decode(const struct raw_record *record, size_t register_count,
                   struct live_sample *sample);

/* The value of the register that perf numbers `number`, which must be in `mask`. */
uint64_t sample_register(const struct live_sample *sample, uint64_t mask, unsigned number);

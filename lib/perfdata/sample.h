/* The fields of a sample, whichever of them its event asked for. */
#pragma once

#include "lib/perfdata/events.h"

/* An absent field is zero or empty. The cursors point into the record. */
struct perf_sample {
    enum cpu_mode mode;
    uint64_t address;
    uint32_t pid, tid, cpu;
    uint32_t after_cpu; /* Reserved by perf, and used by our recorder: see notes.h. */
    uint64_t time, period, cgroup;
    struct cursor counters;   /* For perf_sample_next_counter. */
    struct cursor call_chain; /* 64-bit addresses and CONTEXT marks. */
    struct cursor branches;   /* Newest first: 64-bit source, target and flags. */
    enum register_abi register_abi;
    struct cursor registers; /* The user's, one for each bit of the event's mask. */
    struct cursor stack;     /* The part of the copy that the kernel filled. */
};

/* False if the record is shorter than its fields. The record has an event. */
bool perf_sample_parse(const struct perf_record *record, struct perf_sample *sample);
/* The sampled address alone, or 0. */
uint64_t perf_sample_address(const struct perf_record *record);

/* What one event of a group had counted in all when the leader was sampled. */
struct counter_value {
    uint64_t id, total;
};

bool perf_sample_next_counter(const struct recorded_event *leader, struct cursor *counters,
                              struct counter_value *value);

/*
 * Which of a thread's waits get a stack. All do, until it switches more than about 3,000 times
 * a second. Then the choice is random, so that it cannot fall in step with a loop.
 */
#pragma once

#include "bpf/draft.h"

/* A thread's count of switches is halved each time that 2 to this power nanoseconds pass. */
#define SWITCH_HALF_LIFE_BITS 24
#define ALWAYS_CHOSEN_SWITCHES 96

struct switch_count {
    __u32 epoch, count;
};

/* Threads whose IDs collide are counted together, and only get fewer stacks. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SAMPLER_KNOWN_THREADS);
    __type(key, __u32);
    __type(value, struct switch_count);
} switch_counts SEC(".maps");

static __always_inline bool wait_is_chosen(void)
{
    const __u32 tid = (__u32)bpf_get_current_pid_tgid(), slot = tid % SAMPLER_KNOWN_THREADS;
    struct switch_count *recent = bpf_map_lookup_elem(&switch_counts, &slot);
    if (!tid || !recent)
        return false;
    const __u32 epoch = bpf_ktime_get_ns() >> SWITCH_HALF_LIFE_BITS, age = epoch - recent->epoch;
    const __u32 count = (age < 32 ? recent->count >> age : 0) + 1;
    *recent = (struct switch_count){epoch, count};
    return bpf_get_prandom_u32() % count < ALWAYS_CHOSEN_SWITCHES;
}

/*
 * Go keeps its stacks in the heap, where memory does not end when they do. It also leaves a
 * goroutine's stack for the thread's system stack, to collect garbage or to call the vDSO. This
 * finds where the stack in use ends, and copies the one that was left.
 */
#pragma once

#include "bpf/draft.h"
#include "bpf/go_runtime.h"

/* Go takes the end of a system stack from inside the thread's first frames. */
#define SYSTEM_STACK_MARGIN_BYTES 1024
/* A thread that is deeper in its system stack than this is not in the vDSO. */
#define MOST_VDSO_BYTES 2048

/* The `runtime.m` that a thread last showed, for when C code has borrowed Go's register. */
struct go_thread {
    __u64 tid, address;
};

/* Threads whose IDs collide take each other's place. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SAMPLER_KNOWN_THREADS);
    __type(key, __u32);
    __type(value, struct go_thread);
} go_threads SEC(".maps");

/* The masks change nothing, but older verifiers lose track of bounds that come from comparisons. */
static __always_inline void read_goroutine(struct draft *draft, __u64 offset, __u64 size)
{
    const __u64 address = draft->record.goroutine_address + offset;
    __u64 start = draft->record.user_bytes;
    barrier_var(start);
    barrier_var(offset);
    barrier_var(size);
    bpf_probe_read_user(draft->user + (start & (SYSTEM_STACK_LIMIT - 1)) +
                            (offset & (SAMPLER_STACK_BYTES - 1)),
                        size & (2 * PIECE_BYTES - 1), (const void *)address);
}

/* It follows the system stack's copy. A page that was never touched reads as zeros. */
static __always_inline void copy_goroutine(struct draft *draft)
{
    const struct sampler_record *record = &draft->record;
    const __u64 first = PIECE_BYTES - (record->goroutine_address & (PIECE_BYTES - 1));
    read_goroutine(draft, 0, first);
    for (__u64 done = 0; done < SAMPLER_STACK_BYTES; done += PIECE_BYTES) {
        if (first + done >= record->goroutine_bytes)
            break;
        read_goroutine(draft, first + done, PIECE_BYTES);
    }
}

/*
 * Returns where the stack in use ends if it is one of Go's, or else 0. That is sure only while Go
 * code runs: a thread that C made goes on above the bounds that Go once guessed for it.
 */
static __always_inline __u64 find_go_stacks(struct draft *draft, __u64 sp, __u64 g_register,
                                            bool is_32_bit)
{
    const __u32 tid = draft->record.tid, slot = tid % SAMPLER_KNOWN_THREADS;
    struct go_thread *known = bpf_map_lookup_elem(&go_threads, &slot);
    struct go_g g = {0};
    draft->system_thread = 0;
    if (!known)
        return 0;
    if (read_g(g_register, is_32_bit, &g) && is_running_goroutine(&g, sp)) {
        *known = (struct go_thread){tid, g.thread};
        draft->record.flags |= SAMPLER_KNOWS_END;
        return g.stack_high;
    }
    const __u64 shown = g.is_goroutine || g_holds(&g, sp) ? g.thread : 0;
    __u64 thread = known->tid == tid ? known->address : 0;
    __u64 system_g = find_system_g(thread, sp, is_32_bit, &g);
    if (!system_g && shown != thread) {
        thread = shown;
        system_g = find_system_g(thread, sp, is_32_bit, &g);
    }
    if (!system_g)
        return 0;
    *known = (struct go_thread){tid, thread};
    if (system_g == g_register)
        draft->record.flags |= SAMPLER_KNOWS_END;
    if (system_g == g_register || g.saved_sp - sp <= MOST_VDSO_BYTES)
        draft->system_thread = thread;
    return g.stack_high + SYSTEM_STACK_MARGIN_BYTES;
}

/* After find_go_stacks, and the copy of the stack in use. */
static __always_inline void copy_waiting_goroutine(struct draft *draft, bool is_32_bit)
{
    struct sampler_record *record = &draft->record;
    struct go_g g;
    if (!draft->system_thread || !record->user_bytes || record->user_bytes >= SYSTEM_STACK_LIMIT ||
        !find_waiting_g(draft->system_thread, is_32_bit, &g))
        return;
    /* To call the vDSO, Go borrows the system stack, and saves no stack pointer in the g. */
    const bool has_saved_sp = record->flags & SAMPLER_KNOWS_END;
    if (has_saved_sp && !g_holds(&g, g.saved_sp))
        return;
    const __u64 whole = g.stack_high - (has_saved_sp ? g.saved_sp : g.stack_low);
    const __u64 room = settings.stack_bytes - record->user_bytes;
    record->goroutine_bytes = whole < room ? whole : room;
    record->goroutine_address = has_saved_sp ? g.saved_sp : g.stack_high - record->goroutine_bytes;
    record->flags |= has_saved_sp ? SAMPLER_LEFT_AT_START : 0;
    copy_goroutine(draft);
}

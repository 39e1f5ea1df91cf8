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
/* Of a goroutine's stack, when it is not known how much is live. */
#define GOROUTINE_TOP_BYTES (32 * 1024)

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

/*
 * Reads into the goroutine's copy, which follows the system stack's. The masks change nothing, but
 * older verifiers lose track of bounds that come from comparisons.
 */
static __always_inline bool read_goroutine(struct draft *draft, __u64 done, __u64 size,
                                           __u64 size_mask)
{
    __u64 start = draft->record.user_bytes;
    barrier_var(start);
    barrier_var(size);
    return !bpf_probe_read_user(draft->user + (start & (SYSTEM_STACK_LIMIT - 1)) + done,
                                size & size_mask,
                                (const void *)(draft->record.goroutine_address + done));
}

static __always_inline void copy_live_goroutine(struct draft *draft, const struct go_g *g,
                                                __u64 room)
{
    const __u64 live = g->stack_high - g->saved_sp;
    const __u64 size = live < room ? live : room;
    draft->record.goroutine_address = g->saved_sp;
    if (!g_holds(g, g->saved_sp) || !read_goroutine(draft, 0, size, SAMPLER_STACK_BYTES - 1))
        return;
    draft->record.flags |= SAMPLER_LEFT_AT_START;
    draft->record.goroutine_bytes = size;
}

/* The pages below the live ones may never have been touched, and so cannot be read with them. */
static __always_inline void copy_top_of_goroutine(struct draft *draft, const struct go_g *g,
                                                  __u64 room)
{
    const __u64 whole = g->stack_high - g->stack_low;
    const __u64 size = whole < GOROUTINE_TOP_BYTES ? whole : GOROUTINE_TOP_BYTES;
    if (size > room)
        return;
    draft->record.goroutine_address = g->stack_high - size;
    draft->record.goroutine_bytes = size;
    const __u64 piece = size < PIECE_BYTES ? size : PIECE_BYTES;
#pragma unroll
    for (__u64 done = 0; done < GOROUTINE_TOP_BYTES; done += PIECE_BYTES)
        if (done < size)
            read_goroutine(draft, done, piece, 2 * PIECE_BYTES - 1);
}

/* Returns where the stack in use ends if it is one of Go's, or else 0. */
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
    draft->system_thread = thread;
    draft->has_switched_g = system_g == g_register;
    return g.stack_high + SYSTEM_STACK_MARGIN_BYTES;
}

/* After find_go_stacks, and the copy of the stack in use. */
static __always_inline void copy_waiting_goroutine(struct draft *draft, bool is_32_bit)
{
    struct go_g g;
    const __u32 used = draft->record.user_bytes;
    if (!draft->system_thread || !used || used >= SYSTEM_STACK_LIMIT ||
        !find_waiting_g(draft->system_thread, is_32_bit, &g))
        return;
    /* To call the vDSO, Go borrows the system stack without saving its stack pointer in the g. */
    if (draft->has_switched_g)
        copy_live_goroutine(draft, &g, settings.stack_bytes - used);
    else
        copy_top_of_goroutine(draft, &g, settings.stack_bytes - used);
}

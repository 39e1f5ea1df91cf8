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
/* The verifier must see that the two copies fit, whatever the size of each. */
#define MOST_SYSTEM_STACK_BYTES (16 * 1024)
#define MOST_GOROUTINE_BYTES (SAMPLER_STACK_BYTES - MOST_SYSTEM_STACK_BYTES)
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

/* Where the goroutine's copy goes, after the system stack's; NULL if that is too long. */
static __always_inline __u8 *second_copy(struct draft *draft)
{
    __u64 offset = draft->record.user_bytes;
    barrier_var(offset);
    return offset <= MOST_SYSTEM_STACK_BYTES ? draft->user + offset : NULL;
}

static __always_inline void copy_live_goroutine(struct draft *draft, const struct go_g *g)
{
    struct sampler_record *record = &draft->record;
    __u8 *copy = second_copy(draft);
    __u64 size = g->stack_high - g->saved_sp;
    if (size > settings.stack_bytes - record->user_bytes)
        size = settings.stack_bytes - record->user_bytes;
    barrier_var(size);
    if (size > MOST_GOROUTINE_BYTES)
        size = MOST_GOROUTINE_BYTES;
    if (!copy || !g_holds(g, g->saved_sp) ||
        bpf_probe_read_user(copy, size, (const void *)g->saved_sp))
        return;
    record->flags |= SAMPLER_LEFT_AT_START;
    record->goroutine_address = g->saved_sp;
    record->goroutine_bytes = size;
}

/* The pages below the live ones may never have been touched, and so cannot be read with them. */
static __always_inline void copy_top_of_goroutine(struct draft *draft, const struct go_g *g)
{
    struct sampler_record *record = &draft->record;
    __u8 *copy = second_copy(draft);
    __u64 size = g->stack_high - g->stack_low;
    if (size > GOROUTINE_TOP_BYTES)
        size = GOROUTINE_TOP_BYTES;
    if (!copy || size > settings.stack_bytes - record->user_bytes)
        return;
    record->goroutine_address = g->stack_high - size;
    record->goroutine_bytes = size;
    __u64 piece = size;
    barrier_var(piece);
    if (piece > PIECE_BYTES)
        piece = PIECE_BYTES;
#pragma unroll
    for (__u64 done = 0; done < GOROUTINE_TOP_BYTES; done += PIECE_BYTES)
        if (done < record->goroutine_bytes)
            bpf_probe_read_user(copy + done, piece,
                                (const void *)(record->goroutine_address + done));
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
    if (!draft->system_thread || !find_waiting_g(draft->system_thread, is_32_bit, &g))
        return;
    /* To call the vDSO, Go borrows the system stack without saving its stack pointer in the g. */
    if (draft->has_switched_g)
        copy_live_goroutine(draft, &g);
    else
        copy_top_of_goroutine(draft, &g);
}

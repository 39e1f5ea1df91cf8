/*
 * Reads the structures of Go's runtime. Any read may meet another language's data, so nothing is
 * believed unless the structures point back at each other or at the stack pointer.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

/* Positions, in words, at the start of `runtime.g`. Go's assembly and cgo depend on them. */
enum {
    G_STACK_LOW = 0,
    G_STACK_HIGH = 1,
    G_C_STACK_GUARD = 3, /* All ones in a goroutine, where no C code may run. */
    G_THREAD = 6,
    G_SAVED_SP = 7,
    G_WORDS,
};

/* Likewise in `runtime.m`. `curg` moves a little between releases, so it is searched for. */
enum {
    M_SYSTEM_G = 0,
    M_FIRST_CURRENT_G = 22,
    M_LAST_CURRENT_G = 29,
};

/* Linux maps nothing below this by default. A read that faults is slow. */
#define LOWEST_POINTER 0x10000

struct go_g {
    __u64 stack_low, stack_high, thread, saved_sp;
    bool is_goroutine;
};

static __always_inline bool may_be_pointer(__u64 address, bool is_32_bit)
{
    return address >= LOWEST_POINTER && !(address & (is_32_bit ? 3 : 7));
}

/* 0 if it cannot be read. Go has these registers only on little-endian machines. */
static __always_inline __u64 read_word(__u64 structure, __u32 position, bool is_32_bit)
{
    const __u32 size = is_32_bit ? sizeof(__u32) : sizeof(__u64);
    __u64 word = 0;
    bpf_probe_read_user(&word, size, (const void *)(structure + (__u64)position * size));
    return word;
}

static __always_inline bool read_g(__u64 address, bool is_32_bit, struct go_g *g)
{
    union {
        __u64 wide[G_WORDS];
        __u32 narrow[G_WORDS];
    } words;
    if (!may_be_pointer(address, is_32_bit) ||
        bpf_probe_read_user(&words, sizeof words, (const void *)address))
        return false;
    if (is_32_bit)
        *g = (struct go_g){words.narrow[G_STACK_LOW], words.narrow[G_STACK_HIGH],
                           words.narrow[G_THREAD], words.narrow[G_SAVED_SP],
                           words.narrow[G_C_STACK_GUARD] == ~0U};
    else
        *g = (struct go_g){words.wide[G_STACK_LOW], words.wide[G_STACK_HIGH], words.wide[G_THREAD],
                           words.wide[G_SAVED_SP], words.wide[G_C_STACK_GUARD] == ~0ULL};
    return true;
}

static __always_inline bool g_holds(const struct go_g *g, __u64 sp)
{
    return g->stack_low <= sp && sp < g->stack_high;
}

/* Whether the stack pointer is on this goroutine's stack, whose size is a power of two. */
static __always_inline bool is_running_goroutine(const struct go_g *g, __u64 sp)
{
    const __u64 size = g->stack_high - g->stack_low;
    return g->is_goroutine && g_holds(g, sp) && !(size & (size - 1));
}

/* The address of the `g` for `thread`'s system stack, if the stack pointer is on that; else 0. */
static __always_inline __u64 find_system_g(__u64 thread, __u64 sp, bool is_32_bit, struct go_g *g)
{
    const __u64 address = thread ? read_word(thread, M_SYSTEM_G, is_32_bit) : 0;
    return read_g(address, is_32_bit, g) && g->thread == thread && g_holds(g, sp) ? address : 0;
}

/* The goroutine that waits while `thread` is on its system stack. */
static __always_inline bool find_waiting_g(__u64 thread, bool is_32_bit, struct go_g *g)
{
#pragma unroll
    for (__u32 position = M_FIRST_CURRENT_G; position <= M_LAST_CURRENT_G; position++)
        if (read_g(read_word(thread, position, is_32_bit), is_32_bit, g) && g->is_goroutine &&
            g->thread == thread)
            return true;
    return false;
}

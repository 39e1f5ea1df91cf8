/*
 * What the BPF program and the recorder share. Both see the same layout on every architecture.
 *
 * sampler.bpf.c is the program. It builds each sample in a draft (draft.h), and go_stacks.h and
 * go_runtime.h find the stacks of a Go program for it. script_walk.h copies an interpreter's
 * frames, and wait_choice.h decides which waits get a stack.
 */
#pragma once

#include <linux/types.h>

#define SAMPLER_REGISTERS 34
/* The default of kernel.perf_event_max_stack. */
#define SAMPLER_CHAIN_FRAMES 127
#define SAMPLER_STACK_BYTES (128 * 1024)
#define SAMPLER_KNOWN_THREADS 4096
/* How many events can be sampled, beside that of waits. */
#define SAMPLER_EVENTS 8

/*
 * The kernel's `struct pt_regs`, as an array of words. It is a setting so that one program serves
 * every architecture, and so that a 32-bit recorder works under a 64-bit kernel.
 */
struct register_layout {
    __u32 word_size, count;
    __u32 pc, sp, compat_sp, status; /* Positions. */
    __u32 go_g, compat_go_g; /* Where Go keeps its current goroutine; 0 if in no register. */
    /* The registers are a process's if (status & user_mask) == user_status. */
    __u32 user_mask, user_status;
    /* Likewise for a 32-bit process under a 64-bit kernel. The mask is 0 if there are none. */
    __u32 compat_mask, compat_status;
};

/* Fixed before the load, so the verifier never sees the branches that they rule out. */
struct sampler_settings {
    __u64 pid_namespace_device, pid_namespace_inode; /* Both 0 in the first namespace. */
    struct register_layout layout;
    __u32 stack_bytes;  /* The most to copy; 0 walks frame pointers instead. */
    __u32 wakeup_bytes; /* The recorder sleeps until the ring holds this much. */
    __u32 reads_task_registers;
    __u32 walks_scripts, joins_go_stacks;
    __u32 wait_event; /* The number of the event of waits, which is never 0; or 0. */
};

/* The programs that another may go on to. */
enum sampler_stage {
    STAGE_FIRST, /* Where a sample begins, once its event is known. */
    STAGE_WALK,
    STAGE_SAMPLE,
    STAGE_COUNT,
};

enum sampler_flag {
    SAMPLER_IN_KERNEL = 1,
    SAMPLER_HAS_REGISTERS = 2,
    SAMPLER_IS_COMPAT = 4,
    SAMPLER_KNOWS_END = 8,      /* The program itself said where its stack ends. */
    SAMPLER_LEFT_AT_START = 16, /* The goroutine's copy starts at its stack pointer. */
    SAMPLER_IS_SCRIPT = 32,     /* It is no sample, but a script_record. */
};

/*
 * `user_bytes` follow it in the ring: a copy of the stack, or else a chain of addresses. If that is
 * Go's system stack, `goroutine_bytes` of the waiting goroutine's come next.
 */
struct sampler_record {
    __u64 time, address;
    __u32 pid, tid, cpu, flags;
    __u32 kernel_bytes, user_bytes;
    __u32 chain_bytes; /* With a copy: the user's chain, which follows the kernel's. */
    __u32 event;
    __u64 period;
    __u64 goroutine_address, goroutine_bytes;
    __u64 registers[SAMPLER_REGISTERS]; /* The process's, in the layout's order. */
    __u64 kernel_chain[SAMPLER_CHAIN_FRAMES];
};

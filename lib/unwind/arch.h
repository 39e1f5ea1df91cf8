/* What the unwinder has to know of an architecture. Each has one arch_*.c of these facts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/cursor.h"

/* Registers go by their DWARF numbers. A program counter that has none gets the last. */
#define REGISTER_COUNT 33
#define REGISTER_EXTRA_PC 32
#define NO_REGISTER UINT8_MAX

#define LONGEST_CALL 8
#define LONGEST_SIGNAL_RETURN 16

struct register_order {
    const uint8_t *numbers; /* NO_REGISTER for a place that does not matter. */
    uint8_t count;
};

#define REGISTER_ORDER(...)                                                                        \
    {                                                                                              \
        (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})                     \
    }

/* The code that a signal handler returns to, and where the kernel put the registers meanwhile. */
struct signal_return {
    const char *code;
    uint8_t code_size;
    uint16_t registers_offset; /* From the stack pointer. */
};

#define SIGNAL_RETURN(code, registers_offset)                                                      \
    {                                                                                              \
        code, sizeof(code) - 1, registers_offset                                                   \
    }

struct arch {
    const char *machine; /* As `uname -m` has it. */
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t pc, sp;
    uint8_t link; /* NO_REGISTER where a call pushes the return address. */
    /* How far the canonical frame address lies above the caller's stack pointer. */
    uint8_t cfa_bias;
    bool has_thumb_bit, signs_pointers;

    /* A frame record is the caller's frame pointer, then the return address. */
    uint8_t fp;             /* NO_REGISTER where no chain can be trusted. */
    int8_t record_offset;   /* From the frame pointer. */
    bool record_tops_frame; /* The caller's stack pointer is just above it. */

    struct register_order perf_order;
    uint64_t perf_mask; /* Those that a recorder asks for. */

    /* The register that sizes scalable vectors, or 0. DWARF and perf give it the same number. */
    uint8_t vector_size_register;

    /* Ends with an empty one. The first is the one that the vDSO has. */
    const struct signal_return *signal_returns;
    struct register_order signal_order;

    /* What the vDSO's system call entry, which has no frame record, pushes; the frame pointer last.
     */
    uint8_t vdso_call_frame_size;

    /* What Go's signal handler pushes, to keep the link register, when it fakes a call. */
    uint8_t go_injected_frame_size;
    /* The register for Go's stack pointer while it calls the vDSO on another stack, or 0. */
    uint8_t go_kept_sp;

    /*
     * Whether `code` is what follows the C library's clone system call. That has no table, since
     * both threads run it, and nothing is pushed. The new thread has zero in register 0. May be
     * NULL.
     */
    bool (*follows_clone)(struct cursor code);

    /* Whether `code`, the LONGEST_CALL bytes before a return address, ends in a call. */
    bool (*ends_in_call)(const uint8_t *code, bool is_thumb);
};

extern const struct arch arch_x86_64, arch_i386, arch_arm64, arch_arm, arch_s390x, arch_riscv64;

/* NULL for one that we cannot unwind. */
const struct arch *arch_of_elf(uint16_t elf_machine, bool is_32_bit);

/* The address without the bit that selects Thumb. */
static inline uint64_t arch_code_address(const struct arch *arch, uint64_t address)
{
    return arch && arch->has_thumb_bit ? address & ~UINT64_C(1) : address;
}

/* The little-endian instruction that starts `distance` bytes before the end of `code`. */
static inline uint32_t instruction_before(const uint8_t *code, unsigned distance, unsigned size)
{
    struct cursor bytes = cursor_over(code + LONGEST_CALL - distance, size, false);
    return size == 2 ? cursor_u16(&bytes) : cursor_u32(&bytes);
}

/*
 * A signed return address with its signature taken off, for ever narrower address spaces as
 * `attempt` counts up from 0. False when there is no other width to try.
 */
bool arch_strip_signature(const struct arch *arch, uint64_t address, unsigned attempt,
                          uint64_t *stripped);

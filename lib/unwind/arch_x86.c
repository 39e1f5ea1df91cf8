/* x86-64 and i386, which share their call instructions. */
#include <elf.h>

#include "lib/unwind/arch.h"

#define CALL_DIRECT 0xe8
#define CALL_DIRECT_SIZE 5
#define GROUP_5 0xff
#define GROUP_5_CALL 2
#define NONE NO_REGISTER

/* From the ModRM and SIB bytes. */
static unsigned indirect_call_size(uint8_t form, uint8_t index)
{
    const unsigned mode = form >> 6, base = form & 7;
    if (mode == 3)
        return 2;
    const bool has_index = base == 4;
    const bool has_long_offset = mode == 2 || (mode == 0 && (has_index ? index & 7 : base) == 5);
    return 2 + has_index + (has_long_offset ? 4 : mode);
}

static bool ends_in_call(const uint8_t *code, bool is_thumb)
{
    (void)is_thumb;
    if (code[LONGEST_CALL - CALL_DIRECT_SIZE] == CALL_DIRECT)
        return true;
    for (unsigned size = 2; size < LONGEST_CALL; size++) {
        const uint8_t *call = code + LONGEST_CALL - size;
        if (call[0] == GROUP_5 && (call[1] >> 3 & 7) == GROUP_5_CALL &&
            indirect_call_size(call[1], size > 2 ? call[2] : 0) == size)
            return true;
    }
    return false;
}

/* test rax, rax; jl to the error; jz to the thread's start; ret. */
static bool follows_clone(struct cursor code)
{
    const uint8_t *bytes = cursor_bytes(&code, 8);
    return bytes && memcmp(bytes, "\x48\x85\xc0\x7c", 4) == 0 &&
           memcmp(bytes + 5, "\x74\x01\xc3", 3) == 0;
}

/* rt_sigreturn, with the number moved into rax or into eax. */
static const struct signal_return signal_returns_64[] = {
    SIGNAL_RETURN("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 40),
    SIGNAL_RETURN("\xb8\x0f\0\0\0\x0f\x05", 40),
    {0},
};

const struct arch arch_x86_64 = {
    .machine = "x86_64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .pc = 16,
    .sp = 7,
    .link = NO_REGISTER,
    .fp = 6,
    .record_tops_frame = true,
    /* ax bx cx dx si di bp sp ip, the flags and six segments, r8 to r15. */
    .perf_order = REGISTER_ORDER(0, 3, 2, 1, 4, 5, 6, 7, 16, NONE, NONE, NONE, NONE, NONE, NONE,
                                 NONE, 8, 9, 10, 11, 12, 13, 14, 15),
    .perf_mask = 0xff01ff,
    .go_kept_sp = 12,
    .signal_returns = signal_returns_64,
    /* r8 to r15, di si bp bx dx ax cx sp ip. */
    .signal_order = REGISTER_ORDER(8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16),
    .follows_clone = follows_clone,
    .ends_in_call = ends_in_call,
};

/* rt_sigreturn, and sigreturn, which first pops the signal's number. */
static const struct signal_return signal_returns_32[] = {
    SIGNAL_RETURN("\xb8\xad\0\0\0\xcd\x80", 160),
    SIGNAL_RETURN("\x58\xb8\x77\0\0\0\xcd\x80", 4),
    {0},
};

const struct arch arch_i386 = {
    .machine = "i686",
    .elf_machine = EM_386,
    .word_size = 4,
    .pc = 8,
    .sp = 4,
    .link = NO_REGISTER,
    .fp = 5,
    .record_tops_frame = true,
    .perf_order = REGISTER_ORDER(0, 3, 1, 2, 6, 7, 5, 4, 8),
    .perf_mask = 0x1ff,
    .vdso_call_frame_size = 12,
    .signal_returns = signal_returns_32,
    /* Four segments, di si bp sp bx dx cx ax, the trap and its code, ip. */
    .signal_order = REGISTER_ORDER(NONE, NONE, NONE, NONE, 7, 6, 5, 4, 3, 2, 1, 0, NONE, NONE, 8),
    .ends_in_call = ends_in_call,
};

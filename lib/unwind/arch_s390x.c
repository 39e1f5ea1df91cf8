#include <elf.h>

#include "lib/unwind/arch.h"

#define R0_TO_R15 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
/* Leaf functions park general registers in these. DWARF numbers the even ones first. */
#define F0_TO_F15 16, 20, 17, 21, 18, 22, 19, 23, 24, 28, 25, 29, 26, 30, 27, 31

static bool ends_in_call(const uint8_t *code, bool is_thumb)
{
    (void)is_thumb;
    const uint8_t *end = code + LONGEST_CALL;
    return (end[-6] == 0xc0 && (end[-5] & 0xf) == 5) || /* brasl */
           (end[-4] == 0xa7 && (end[-3] & 0xf) == 5) || /* bras */
           end[-4] == 0x4d || end[-2] == 0x0d;          /* bas, basr */
}

/* svc 173 and svc 119. */
static const struct signal_return signal_returns[] = {
    SIGNAL_RETURN("\x0a\xad", 336),
    SIGNAL_RETURN("\x0a\x77", 176),
    {0},
};

const struct arch arch_s390x = {
    .machine = "s390x",
    .elf_machine = EM_S390,
    .word_size = 8,
    .pc = REGISTER_EXTRA_PC,
    .sp = 15,
    .link = 14,
    .cfa_bias = 160,
    .fp = NO_REGISTER,
    /* The status word is a mask and then the address. */
    .perf_order = REGISTER_ORDER(R0_TO_R15, F0_TO_F15, NO_REGISTER, REGISTER_EXTRA_PC),
    .perf_mask = 0x3ffffffff,
    .signal_returns = signal_returns,
    .signal_order = REGISTER_ORDER(NO_REGISTER, REGISTER_EXTRA_PC, R0_TO_R15),
    .go_injected_frame_size = 8,
    .ends_in_call = ends_in_call,
};

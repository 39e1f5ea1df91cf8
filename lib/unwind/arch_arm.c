/* 32-bit Arm, with Thumb. */
#include <elf.h>

#include "lib/unwind/arch.h"

#define R0_TO_R15 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define FOUR_OTHERS NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER

static bool ends_in_thumb_call(const uint8_t *code)
{
    const uint32_t first = instruction_before(code, 4, 2), last = instruction_before(code, 2, 2);
    return (last & 0xff87) == 0x4780 ||                               /* blx register */
           ((first & 0xf800) == 0xf000 && (last & 0xc000) == 0xc000); /* bl, blx */
}

static bool ends_in_call(const uint8_t *code, bool is_thumb)
{
    if (is_thumb)
        return ends_in_thumb_call(code);
    const uint32_t first = instruction_before(code, 8, 4), last = instruction_before(code, 4, 4);
    return (last & 0x0f000000) == 0x0b000000 ||  /* bl */
           (last & 0xfe000000) == 0xfa000000 ||  /* blx */
           (last & 0x0ffffff0) == 0x012fff30 ||  /* blx register */
           (first & 0x0fffffff) == 0x01a0e00f || /* mov lr, pc; then any jump */
           (first & 0x0fffffff) == 0x028fe000;   /* add lr, pc, #0; likewise */
}

/* rt_sigreturn (173) and sigreturn (119): the number goes into r7, then svc. */
static const struct signal_return signal_returns[] = {
    SIGNAL_RETURN("\xad\x70\xa0\xe3\0\0\0\xef", 160),
    SIGNAL_RETURN("\x77\x70\xa0\xe3\0\0\0\xef", 32),
    SIGNAL_RETURN("\x4f\xf0\xad\x07\0\xdf", 160),
    SIGNAL_RETURN("\x4f\xf0\x77\x07\0\xdf", 32),
    SIGNAL_RETURN("\xad\x27\0\xdf", 160),
    SIGNAL_RETURN("\x77\x27\0\xdf", 32),
    {0},
};

const struct arch arch_arm = {
    .machine = "armv7l",
    .elf_machine = EM_ARM,
    .word_size = 4,
    .pc = 15,
    .sp = 13,
    .link = 14,
    .has_thumb_bit = true,
    /* Arm, Thumb, APCS and clang each lay a frame out in their own way. */
    .fp = NO_REGISTER,
    /* An arm64 kernel gives these sixteen in the same places, and again as its own last three. */
    .perf_order = REGISTER_ORDER(R0_TO_R15, FOUR_OTHERS, FOUR_OTHERS, FOUR_OTHERS, NO_REGISTER,
                                 NO_REGISTER, 14, 13, 15),
    .perf_mask = 0xffff,
    .signal_returns = signal_returns,
    .signal_order = REGISTER_ORDER(R0_TO_R15),
    .go_injected_frame_size = 4,
    .ends_in_call = ends_in_call,
};

#include <elf.h>

#include "lib/unwind/arch.h"

/* perf and a signal frame both have the program counter in the place of x0. */
#define ALL_REGISTERS                                                                              \
    REGISTER_ORDER(REGISTER_EXTRA_PC, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,   \
                   18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31)

static bool ends_in_call(const uint8_t *code, bool is_thumb)
{
    (void)is_thumb;
    const uint32_t full = instruction_before(code, 4, 4), compact = instruction_before(code, 2, 2);
    const bool keeps_link = full & 0xf80;
    return (keeps_link && ((full & 0x7f) == 0x6f || (full & 0x707f) == 0x67)) || /* jal, jalr */
           ((compact & 0xf07f) == 0x9002 && compact & 0xf80);                    /* c.jalr */
}

/* li a7, 139; ecall */
static const struct signal_return signal_returns[] = {
    SIGNAL_RETURN("\x93\x08\xb0\x08\x73\0\0\0", 304),
    {0},
};

const struct arch arch_riscv64 = {
    .machine = "riscv64",
    .elf_machine = EM_RISCV,
    .word_size = 8,
    .pc = REGISTER_EXTRA_PC,
    .sp = 2,
    .link = 1,
    .fp = 8,
    .record_offset = -16,
    .record_tops_frame = true,
    .perf_order = ALL_REGISTERS,
    .perf_mask = 0xffffffff,
    .signal_returns = signal_returns,
    .signal_order = ALL_REGISTERS,
    .go_injected_frame_size = 8,
    .ends_in_call = ends_in_call,
};

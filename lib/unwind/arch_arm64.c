#include <elf.h>

#include "lib/unwind/arch.h"

/* x0 to x30, sp, pc: the order of DWARF, of perf and of a signal frame alike. */
#define ALL_REGISTERS                                                                              \
    REGISTER_ORDER(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,   \
                   22, 23, 24, 25, 26, 27, 28, 29, 30, 31, REGISTER_EXTRA_PC)

static bool ends_in_call(const uint8_t *code, bool is_thumb)
{
    (void)is_thumb;
    const uint32_t last = instruction_before(code, 4, 4);
    return (last & 0xfc000000) == 0x94000000 || /* bl */
           (last & 0xfffffc1f) == 0xd63f0000 || /* blr */
           (last & 0xfefff800) == 0xd63f0800;   /* blraa and its kin */
}

/* mov x8, #139; svc #0 */
static const struct signal_return signal_returns[] = {
    SIGNAL_RETURN("\x68\x11\x80\xd2\x01\0\0\xd4", 312),
    {0},
};

const struct arch arch_arm64 = {
    .machine = "aarch64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .pc = REGISTER_EXTRA_PC,
    .sp = 31,
    .link = 30,
    .signs_pointers = true,
    .fp = 29,
    .perf_order = ALL_REGISTERS,
    .perf_mask = 0x1ffffffff,
    .vector_size_register = 46, /* VG */
    .signal_returns = signal_returns,
    .signal_order = ALL_REGISTERS,
    .go_injected_frame_size = 16,
    .go_kept_sp = 20,
    .ends_in_call = ends_in_call,
};

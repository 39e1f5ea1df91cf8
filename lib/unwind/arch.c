#include "lib/unwind/arch.h"

#include "lib/base/text.h"
#include "lib/unwind/unwind.h"

const struct arch *arch_find(const char *machine, bool is_32_bit)
{
    if (!machine)
        return NULL;
    if (text_equals(machine, "x86_64") || text_equals(machine, "amd64"))
        return is_32_bit ? &arch_i386 : &arch_x86_64;
    if (machine[0] == 'i' && text_ends_with(machine, "86"))
        return &arch_i386;
    if (text_starts_with(machine, "aarch64") || text_equals(machine, "arm64"))
        return is_32_bit ? &arch_arm : &arch_arm64;
    if (text_starts_with(machine, "arm"))
        return &arch_arm;
    if (is_32_bit)
        return NULL;
    if (text_equals(machine, arch_s390x.machine))
        return &arch_s390x;
    return text_equals(machine, arch_riscv64.machine) ? &arch_riscv64 : NULL;
}

const struct arch *arch_of_elf(uint16_t elf_machine, bool is_32_bit)
{
    static const struct arch *const all[] = {&arch_x86_64, &arch_i386,  &arch_arm64,
                                             &arch_arm,    &arch_s390x, &arch_riscv64};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->elf_machine == elf_machine && (all[i]->word_size == 4) == is_32_bit)
            return all[i];
    return NULL;
}

uint64_t arch_register_mask(const struct arch *arch)
{
    return arch->perf_mask;
}

bool arch_strip_signature(const struct arch *arch, uint64_t address, unsigned attempt,
                          uint64_t *stripped)
{
    static const uint8_t widths[] = {48, 47, 42, 39};
    if (!arch || !arch->signs_pointers || attempt >= COUNT_OF(widths))
        return false;
    *stripped = address & ((UINT64_C(1) << widths[attempt]) - 1);
    return true;
}

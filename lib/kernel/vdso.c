#include "lib/kernel/vdso.h"

struct vdso vdso_of(struct elf_file *file)
{
    return (struct vdso){file, file ? elf_symbols_create(file, NULL) : NULL};
}

void vdso_deinit(struct vdso *vdso)
{
    elf_symbols_destroy(TAKE(vdso->symbols));
    elf_file_close(TAKE(vdso->file));
}

struct elf_symbol vdso_find(const struct vdso *vdso, uint64_t offset)
{
    uint64_t address;
    if (!vdso->file || !elf_file_address_of_offset(vdso->file, offset, &address))
        return (struct elf_symbol){0};
    const struct elf_symbol *symbol = elf_symbols_find(vdso->symbols, address);
    if (!symbol)
        return (struct elf_symbol){0};
    const uint64_t bias = address - offset;
    return (struct elf_symbol){symbol->start - bias, symbol->end - bias, symbol->name};
}

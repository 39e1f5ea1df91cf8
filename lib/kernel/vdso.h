/* The vDSO: code that the kernel maps into each process, and that no file holds. */
#pragma once

#include "lib/elf/symbols.h"

#define VDSO_NAME "[vdso]"

/* A copy of one. A zeroed one has no file, and names nothing. */
struct vdso {
    struct elf_file *file;
    struct elf_symbols *symbols;
};

/* Takes the file, which may be NULL. */
struct vdso vdso_of(struct elf_file *file);
void vdso_deinit(struct vdso *vdso);

/* The function at an offset, whose bounds are then offsets too. Its name is NULL if there is none.
 */
struct elf_symbol vdso_find(const struct vdso *vdso, uint64_t offset);

/* Each word size has a vDSO of its own, and only its address tells which one a mapping is. */
static inline bool vdso_is_32_bit(uint64_t mapping_end)
{
    return mapping_end <= UINT64_C(1) << 32;
}

/* The stubs through which a binary calls functions in other files. No symbol table lists them. */
#pragma once

#include "lib/base/vec.h"
#include "lib/elf/file.h"

struct plt_entry {
    uint64_t start, end;
    const char *callee; /* Lasts as long as the file. NULL if `resolver` chooses it at run time. */
    uint64_t resolver;
};

typedef VEC(struct plt_entry) plt_entries;

/* Whether a section of that name holds stubs. */
bool plt_is_section(const char *name);

/* Appends the entries, for x86, ARM, AArch64, RISC-V and s390x. */
void plt_read(struct elf_file *file, plt_entries *entries);

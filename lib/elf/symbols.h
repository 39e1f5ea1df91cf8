/* A file's functions by link-time address, from its symbol tables and its PLT. */
#pragma once

#include "lib/elf/file.h"

/* A PLT entry is named after its callee, with this added. */
#define PLT_SUFFIX "@plt"

struct elf_symbol {
    uint64_t start, end;
    const char *name; /* As linked, not demangled. It lasts as long as the table. */
};

struct elf_symbols;

/* Reads whichever of the two files are not NULL, and retains them. */
struct elf_symbols *elf_symbols_create(struct elf_file *code, struct elf_file *debug);

/* The function that covers the address, or NULL. */
const struct elf_symbol *elf_symbols_find(const struct elf_symbols *symbols, uint64_t address);

/* The address of any defined symbol in the file's own table, such as the kernel's _text. */
bool elf_symbol_address(struct elf_file *file, const char *name, uint64_t *address);

/* A dynamic symbol of any kind, which strip keeps. In a static program, any symbol. */
bool elf_exported_symbol(struct elf_file *file, const char *name, struct elf_symbol *found);

/* False only if no name that elf_symbols_create would find passes the test. It builds no table. */
bool elf_may_define(struct elf_file *file, bool (*is_wanted)(const char *name));

void elf_symbols_destroy(struct elf_symbols *symbols);
DEFINE_AUTO(struct elf_symbols *, elf_symbols_destroy)

/* Whether it is "$x" or one of its kin, which mark where code and data start on Arm and RISC-V. */
bool symbol_name_is_mapping_mark(const char *name);

/* The entries of symbol and relocation tables, in either word size. */
#pragma once

#include "lib/elf/file.h"

struct symbol_table {
    struct cursor entries;
    struct cursor names; /* Empty, or ends with a NUL. */
    unsigned word_size;
};

/* The table in a SHT_SYMTAB or SHT_DYNSYM section. */
struct symbol_table symbol_table_in_section(struct elf_file *file, size_t index);

/* The file's table of that type, or an empty one. Dynamic symbols need no section headers. */
struct symbol_table symbol_table_of(struct elf_file *file, unsigned section_type);

/* False past the end. */
bool symbol_table_get(const struct symbol_table *table, uint64_t index, GElf_Sym *symbol);

/* "" for a name outside the table, or past LIMIT_NAME_BYTES. */
const char *symbol_table_name(const struct symbol_table *table, const GElf_Sym *symbol);

/* The contents of the dynamic segment, or none. */
struct cursor dynamic_entries(const struct elf_file *file);
/* Steps over one of them. False at the end. */
bool dynamic_entry_read(struct cursor *entries, unsigned word_size, GElf_Dyn *entry);
/* The value of the first with this tag, or 0. */
uint64_t dynamic_value(const struct elf_file *file, int64_t tag);

struct relocation {
    uint64_t offset, addend;
    uint32_t symbol, type;
};

/* Steps over one entry of a SHT_REL or SHT_RELA section. False at the end. */
bool relocation_read(struct cursor *entries, unsigned word_size, unsigned section_type,
                     struct relocation *relocation);

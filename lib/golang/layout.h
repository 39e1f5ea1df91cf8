/* Where the parts of the tables are. The formats are those of Go's runtime/symtab.go. */
#pragma once

#include "lib/base/vec.h"
#include "lib/golang/pclntab.h"

/* Each is named after the release that introduced it. */
enum go_format {
    GO_1_2,
    GO_1_16,
    GO_1_18,
    GO_1_20,
};

/* A large program's code comes in pieces, between which an external linker may add its own. */
struct go_text_piece {
    uint64_t key, end_key, address;
};

struct go_pclntab {
    struct elf_file *file;
    enum go_format format;
    uint64_t address; /* Of the header. */
    unsigned word_size, instruction_size;
    uint32_t function_count;
    /*
     * Pairs of a function's key and the offset of its record, and then a last key. A key is an
     * address before Go 1.18, and from then on an offset into the code.
     */
    struct cursor index;
    struct cursor records, names, unit_files, file_names, value_tables;
    struct cursor function_data; /* Holds the inline trees. Empty if it was not found. */
    VEC(struct go_text_piece) text;
};

/* One function's record. The tables are offsets into `value_tables`, or 0. */
struct go_function {
    uint64_t size;
    const char *name;
    uint32_t sp_table, file_table, line_table, inline_table;
    uint32_t inline_tree; /* An offset into `function_data`, if there is an inline table. */
    uint32_t first_unit_file, start_line;
    uint8_t flags;
};

struct go_inlined_call {
    const char *name;
    uint32_t call_offset; /* From the entry, of an instruction that has the call's position. */
    uint32_t start_line;
};

uint64_t go_function_key(const struct go_pclntab *tables, uint32_t index);

/* Both are false for damage. */
bool go_function_read(const struct go_pclntab *tables, uint32_t index,
                      struct go_function *function);
bool go_inlined_call_read(const struct go_pclntab *tables, const struct go_function *function,
                          uint32_t index, struct go_inlined_call *call);

/* Fills in `text` and `function_data` from the runtime's own description of the program. */
void go_moduledata_read(struct go_pclntab *tables);

/* The section that usually holds moduledata, or an empty one. */
struct elf_section go_moduledata_section(struct elf_file *file);

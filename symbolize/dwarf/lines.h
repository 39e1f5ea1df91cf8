/*
 * A unit's line table, DWARF 2 to 5. It is the one part that libdw does not decode for us: libdw
 * sorts all of a unit's sequences into one list, so the rows of a dropped function, which start at
 * address 0, end up among those of real code. It also keeps every row, where we need only a few.
 */
#pragma once

#include "symbolize/dwarf/unit.h"

struct line_file {
    const char *name;
    uint64_t directory;
    const char *path; /* Put together on first use. */
};

typedef VEC(struct line_file) line_file_list;

struct line_table {
    unsigned version, instruction_size, opcode_base, line_range;
    int line_base;
    const uint8_t *operand_counts; /* Of the standard opcodes, from 1. */
    const char *unit_directory;
    line_file_list directories, files; /* By the numbers that DWARF uses. */
    struct cursor program;
};

/* Reads the header of the unit's table, if it has one. False for damage. */
bool line_table_read(const struct debug_sections *sections, Dwarf_Die *unit,
                     struct line_table *table);
void line_table_deinit(struct line_table *table);

/* A file's path, kept in the store. "" for an unknown file. */
const char *line_table_path(struct line_table *table, uint32_t file, struct frame_store *store);

/* Runs the table's program, and sets the targets' positions. False for damage. */
bool line_table_locate(const struct line_table *table, const struct elf_file *file,
                       target_list *targets);

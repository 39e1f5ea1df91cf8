/*
 * The tables by which a Go program walks and names its own stacks ("pclntab"). They survive
 * `strip`. Go 1.2 and later, for any architecture. Any number of threads may look things up.
 *
 * layout.c finds the table and decodes each release's format, moduledata.c adds what only the
 * runtime's own description has, and pclntab.c answers look-ups from the two.
 */
#pragma once

#include "lib/base/vec.h"
#include "lib/elf/file.h"

struct go_pclntab;

/* NULL if the file has none. It retains the file. */
struct go_pclntab *go_pclntab_open(struct elf_file *file);
void go_pclntab_destroy(struct go_pclntab *tables);
DEFINE_AUTO(struct go_pclntab *, go_pclntab_destroy)

struct go_frame {
    const char *name; /* Of the function that was not inlined. It lasts as long as the tables. */
    uint64_t entry;
    int32_t sp_delta; /* How far the stack pointer is below its value at the entry. */
    /* Both are false before Go 1.17, which does not record them. */
    bool is_top_frame, writes_sp;
};

/* For a link-time address. False outside Go code. */
bool go_pclntab_frame(struct go_pclntab *tables, uint64_t address, struct go_frame *frame);

struct go_position {
    const char *function, *file; /* They last as long as the tables. The file may be "". */
    uint32_t line, start_line;   /* Or 0. */
};

/* One thread's decoded tables of the function that it last looked into. A zeroed one is empty. */
struct go_memo {
    struct go_decoded_table {
        uint32_t table;
        VEC(struct go_value_run) runs;
    } files, lines, inlines;
};

struct go_value_run {
    uint64_t end;
    int32_t value;
};

void go_memo_deinit(struct go_memo *memo);

/* Stores the calls that are active at an address, innermost first, and returns how many. */
size_t go_pclntab_positions(const struct go_pclntab *tables, struct go_memo *memo, uint64_t address,
                            struct go_position *positions, size_t capacity);

/* From Go 1.18. Before it, inlined code is given to the function that it was inlined into. */
bool go_pclntab_has_inlines(const struct go_pclntab *tables);

/* From Go 1.20 the tables tell all that DWARF does, where each function starts included. */
bool go_pclntab_is_complete(const struct go_pclntab *tables);

/* Opening a binary's code and unwind tables, when a stack first needs them. */
#pragma once

#include "converter/import/machine.h"

struct unwind_module *tables_open(struct machine *machine, const struct segment *segment,
                                  enum binary_purpose purpose);

/* NULL for generated code. The first use decides how hard to look. */
static inline struct unwind_module *
tables_of(struct machine *machine, const struct segment *segment, enum binary_purpose purpose)
{
    return segment->binary->has_opened ? segment->binary->module
                                       : tables_open(machine, segment, purpose);
}

/* This machine's vDSO, if it is shown to be the binary; else NULL. */
struct elf_file *tables_local_vdso(struct machine *machine, struct binary *binary);

/* Gives back the memory of the pages that have been read. */
void tables_release_pages(const struct machine *machine);

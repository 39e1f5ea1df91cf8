/* Rules from .ARM.exidx, the one table that a stripped 32-bit Arm C program may keep. */
#pragma once

#include "lib/elf/file.h"
#include "lib/unwind/rule.h"

/* Empty if the file has none. */
struct elf_section exidx_find(struct elf_file *file);

/*
 * Fills in a zeroed rule, unless the table has nothing for the link-time address. The table holds
 * only between a function's prologue and its epilogue, so at an interrupted address the code is
 * consulted too.
 */
bool exidx_rule(const struct elf_file *file, struct elf_section index, uint64_t address,
                bool is_interrupted, struct unwind_rule *rule);

/*
 * Sets the bounds of the entry that covers the address, if one does. The linker gives neighbouring
 * functions one entry where their rules are the same.
 */
void exidx_bounds(struct elf_section index, uint64_t address, uint64_t *start, uint64_t *end);

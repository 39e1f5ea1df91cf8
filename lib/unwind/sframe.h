/* Rules from .sframe, versions 1 to 3, which the assembler writes for x86-64 and arm64. */
#pragma once

#include "lib/elf/file.h"
#include "lib/unwind/rule.h"

/* A zeroed one covers nothing. It does not outlive its file. */
struct sframe {
    struct cursor functions, rows;
    uint64_t section_address, functions_address;
    uint8_t version, flags;
    int8_t fixed_fp_offset, fixed_return_offset; /* From the CFA, or 0 if the rows have them. */
};

struct sframe sframe_open(struct elf_file *file);

/* Fills in a zeroed rule, unless the table does not cover the link-time address. */
bool sframe_rule(const struct sframe *table, const struct arch *arch, uint64_t address,
                 struct unwind_rule *rule);

/* Rules from .eh_frame and .debug_frame, which libdw decodes. */
#pragma once

#include "lib/elf/dwarf_image.h"
#include "lib/elf/file.h"
#include "lib/unwind/rule.h"

/* A zeroed one covers nothing. It does not outlive its file. */
struct cfi {
    Dwarf_CFI *table;
    struct dwarf_image image; /* For .debug_frame alone. */
};

/* Both leave it empty if the file has no such table. */
void cfi_open_eh_frame(struct cfi *cfi, struct elf_file *file);
void cfi_open_debug_frame(struct cfi *cfi, struct elf_file *file);

/* Fills in a zeroed rule, unless the table does not cover the link-time address. */
bool cfi_rule(const struct cfi *cfi, const struct arch *arch, uint64_t address,
              struct unwind_rule *rule);

void cfi_deinit(struct cfi *cfi);

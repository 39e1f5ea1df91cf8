/* Opening a binary's code and unwind tables, when a stack first needs them. */
#pragma once

#include "converter/replay/system.h"

struct unwind_module *unwind_data_open(struct recorded_system *system,
                                       const struct code_segment *segment,
                                       enum binary_purpose purpose);

/* NULL for generated code. The first use decides how hard to look. */
static inline struct unwind_module *unwind_data_of(struct recorded_system *system,
                                                   const struct code_segment *segment,
                                                   enum binary_purpose purpose)
{
    return segment->binary->has_opened ? segment->binary->module
                                       : unwind_data_open(system, segment, purpose);
}

/* This machine's vDSO, if it is shown to be the binary; else NULL. */
struct elf_file *unwind_data_local_vdso(struct recorded_system *system,
                                        struct recorded_binary *binary);

/* Gives back the memory of the pages that have been read. */
void unwind_data_release_pages(const struct recorded_system *system);

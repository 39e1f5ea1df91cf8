/*
 * To unwind a stored stack, perf looks for a binary's tables in the mappings of its other segments.
 * We are told only of code, but the program headers say where the rest is.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/elf/file.h"
#include "lib/perfdata/change.h"

/* Writes a mapping for each read-only segment that goes with this mapping of the file's code. */
void emit_data_segments(byte_buffer *out, const struct task_change *code,
                        const struct elf_file *file);

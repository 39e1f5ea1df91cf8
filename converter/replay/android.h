/* The code in a simpleperf recording that is in no ELF file, and the names that it carries. */
#pragma once

#include "converter/replay/code.h"

/*
 * Maps Java bytecode, in which an interpreted frame's address lies, and the JIT's methods. Neither
 * is marked as executable. False for any other mapping.
 */
bool android_map(struct recorded_code *code, struct process *process,
                 const struct task_change *change);

/* Maps the functions of the process's perf map, for which there are no records; once is enough. */
void android_map_perf_map(struct recorded_code *code, struct process *process);

/* The kernel's mapping as perf would have written it. */
struct memory_mapping android_kernel_mapping(struct memory_mapping mapping, const char *path);

/* The recording's own name for an offset in a segment, or an empty one. */
struct text_span android_name_frame(const struct carried_names *names,
                                    const struct code_segment *segment, uint64_t offset);

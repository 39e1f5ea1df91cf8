/*
 * Finding a process's perf map and jitdump. Neither has an ID, so they are read only from a path
 * that the user gave, or on the machine that made the recording.
 */
#pragma once

#include "lib/base/text.h"
#include "lib/space/tasks.h"

struct jit_search {
    const text_list *search_path; /* May be NULL. */
    bool is_same_machine;
};

/* Both give the path of a regular file, which the caller frees, or NULL. */
char *jit_files_find_map(struct jit_search search, const struct process *process);
char *jit_files_find_dump(struct jit_search search, const struct process *process,
                          const char *mapped_path);

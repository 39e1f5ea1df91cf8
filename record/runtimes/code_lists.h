/* Has JITs write the perf maps that name their code, and removes those files afterwards. */
#pragma once

#include "lib/base/map.h"
#include "record/options.h"

struct runtime;

/* One runtime's ways. Lists end with NULL. */
struct code_lister {
    const char *title;   /* As jit_runtime_of has it. */
    const char *program; /* That is on PATH where a shell could start it. */
    const char *sibling; /* A program is the runtime's if its path plus this exists. Or NULL. */
    const char *variable, *value;
    const char
        *own_request; /* In the command or the variable, this shows that the user has asked. */
    /* Patterns of the files that it then leaves, in which %u is its process ID. */
    const char *in_tmp[3], *in_working_directory;
    /* Starts or stops the list of a running process. False if it did not. May be NULL. */
    bool (*request)(int tmp_directory, uint32_t own_pid, bool is_on);
};

/* A zeroed one does nothing. */
struct code_lists {
    const struct record_options *options;
    unsigned launched;  /* The runtimes for which the command's environment is set. */
    text_list settings; /* NAME=VALUE, for that environment. */
    struct map processes;
};

/* Chooses the settings, and tells the user of them. */
void code_lists_init(struct code_lists *lists, const struct record_options *options);
void code_lists_deinit(struct code_lists *lists);

/*
 * Whether the names in the runtime's lists are to become script frames: we had it write them, or
 * the user has named it. Otherwise they stay as listed, which is what earlier profiles have.
 */
bool code_lists_give_scripts(const struct code_lists *lists, const struct runtime *runtime);

/* The process has mapped this binary of a JIT. */
void code_lists_add(struct code_lists *lists, uint32_t pid, const char *path);
/* Once its list has been read for the last time. */
void code_lists_remove(struct code_lists *lists, uint32_t pid);

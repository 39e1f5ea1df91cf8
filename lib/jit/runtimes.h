/* The runtimes that generate code, and how each is made to help a profiler. */
#pragma once

struct jit_runtime {
    const char *name;
    const char *for_names;  /* An imperative: how to make it write a perf map or a jitdump. */
    const char *for_stacks; /* Likewise, to keep frame pointers; NULL if no setting helps. */
};

/* The runtime that a program or library belongs to, going by its file's name; or NULL. */
const struct jit_runtime *jit_runtime_of(const char *path);

/* What to record, and how. */
#pragma once

#include "lib/base/observer.h"
#include "lib/base/text.h"
#include "lib/elf/identity.h"
#include "lib/finder/finder.h"

enum unwind_mode {
    UNWIND_MODE_AUTO,  /* Unwinds each copy of the stack at once, and writes addresses. */
    UNWIND_MODE_FP,    /* The kernel follows frame pointers. */
    UNWIND_MODE_LATER, /* Writes the copies. */
};

enum backend {
    BACKEND_AUTO,
    BACKEND_BPF,
    BACKEND_PERF,
};

struct record_target {
    enum target_kind {
        TARGET_COMMAND,
        TARGET_PROCESSES,
        TARGET_CGROUP,
        TARGET_SYSTEM,
    } kind;
    char *const *command; /* Ends with NULL. */
    const uint32_t *pids;
    size_t pid_count;
    bool has_children;  /* Also their descendants that are already running. */
    const char *cgroup; /* A directory, or a path as /proc/PID/cgroup shows them. */
};

/* A binary that samples have touched. All of it lasts only for the call. */
struct sampled_binary {
    int fd;           /* Open to read, even if the file has been deleted. Use pread. */
    int root_fd;      /* The root directory of a process that mapped it (O_PATH), or -1. */
    const char *path; /* Below that root. */
    struct binary_id id;
};

/*
 * Hears of each distinct binary once. The calls come one at a time on a thread of their own, so
 * they may be slow, and all have returned when record_run does.
 */
struct binary_hook {
    void (*call)(void *context, const struct sampled_binary *binary);
    void *context;
};

struct record_options {
    struct record_target target;
    const char *path; /* "-" is standard output. */
    bool compresses;
    text_list events; /* As -e names them. None means the CPU clock. */
    bool records_waits;
    uint32_t frequency;
    uint64_t duration; /* In nanoseconds; 0 for no limit. */
    enum unwind_mode unwind;
    enum backend backend;
    unsigned runtimes;       /* From record_choose_runtimes. */
    bool has_named_runtimes; /* The user has, and so allows what would not be done unasked. */
    size_t buffer_bytes, stack_bytes; /* 0 for the default. */

    struct finder *finder; /* For unwind tables that a binary lacks, or NULL. */
    struct binary_hook binary_hook;
    const char *recorder_name; /* With its version. */
    const struct observer *observer;
};

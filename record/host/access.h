/*
 * What this process is allowed, gathered once so that a refusal can be given its true cause.
 *
 * refusal.h words that cause and its remedy. platform.h describes the kernel and its CPUs, and
 * proc.h reads /proc for all of the recorder.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a setting holds when it cannot be read. */
#define SETTING_UNKNOWN INT32_MIN

enum lockdown {
    LOCKDOWN_NONE,
    LOCKDOWN_INTEGRITY,
    LOCKDOWN_CONFIDENTIALITY,
};

/* What becomes of a system call before the kernel proper sees it. */
enum call_fate {
    CALL_ARRIVES,
    CALL_FILTERED, /* By seccomp, which may go as far as to kill the caller. */
};

struct host_access {
    /* Capabilities that count: those held only inside a user namespace do not. */
    bool has_sys_admin, has_perfmon, has_bpf, has_ptrace;
    bool in_user_namespace;

    uint64_t pid_namespace_device, pid_namespace_inode; /* Both 0 in the first namespace. */
    bool knows_pid_namespace; /* Without any /proc, there is no telling. */
    bool has_own_proc;        /* /proc is there, and numbers processes as we do. */

    int32_t paranoia;        /* kernel.perf_event_paranoid */
    int32_t highest_rate;    /* kernel.perf_event_max_sample_rate */
    uint64_t lockable_bytes; /* RLIMIT_MEMLOCK */
    enum lockdown lockdown;
    enum call_fate perf_call, bpf_call;
};

/* Call it before any thread starts: under seccomp, it tries system calls in a child. */
struct host_access access_inspect(void);

/* Raises the limits on open files and locked memory, and our priority, as far as is allowed. */
void access_raise_limits(void);

/* Whether this many more files could be opened now. */
bool access_has_descriptors(size_t count);

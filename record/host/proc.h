/* Reading /proc and /sys. A process may vanish at any moment, so absence is never an error. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

/* The kernel gives its first namespaces fixed inode numbers. */
#define FIRST_USER_NAMESPACE 0xEFFFFFFDU
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU
#define FIRST_CGROUP_NAMESPACE 0xEFFFFFFBU

/* Each gives text that the caller frees, or NULL. */
char *proc_read(const char *path);
char *proc_read_line(const char *path);
char *proc_read_of(uint32_t pid, const char *name);

/* What follows `key` and its spaces on the line of `text` that starts with it. NULL passes. */
char *proc_field(const char *text, const char *key);

int64_t proc_read_number(const char *path, int64_t fallback);

typedef VEC(uint32_t) id_list;

bool id_list_contains(const id_list *ids, uint32_t id);

/* Appends the entries of a directory that are numbers. */
void proc_list_ids(const char *directory, id_list *ids);
void proc_list_threads(uint32_t pid, id_list *tids);

struct proc_status {
    uint32_t pid;       /* Of the thread's process. */
    uint32_t inner_pid; /* What the process calls itself, in its own PID namespace. */
    uint32_t inner_tid; /* And what the thread does. */
    uint32_t user;      /* Who owns the files that it makes. */
};
bool proc_status_of(uint32_t tid, struct proc_status *status);

struct proc_stat {
    bool has_ended; /* It only waits to be reaped. */
    uint32_t parent_pid;
    uint64_t cpu_nanos;   /* With that of the children it has reaped. */
    uint64_t start_ticks; /* Since boot. */
    uint64_t start_time;  /* On the wall clock, in nanoseconds, and a little early. */
    uint64_t stack_top;   /* The first thread's first stack pointer, or 0 if that is hidden. */
};
bool proc_stat_of(uint32_t pid, struct proc_stat *stat);

/* How long the thread has been ready to run without a CPU, in nanoseconds; or 0. */
uint64_t proc_run_delay(uint32_t tid);

/*
 * A wall-clock time at which the process was already running, or UINT64_MAX. Unlike its start time,
 * this does not move when the clock is set forward, as it is on a device that learns the date late.
 */
uint64_t proc_first_seen(uint32_t pid);

/* What the process's time namespace, or ours for 0, adds to CLOCK_MONOTONIC. */
int64_t proc_clock_offset(uint32_t pid);

/* A directory descriptor for the process's root, in its own mount namespace, or -1. */
int proc_open_root(uint32_t pid);

/* A directory below `root`. Links cannot lead out of it, on kernels that can see to that. */
int proc_open_directory_in(int root, const char *path);

/* Likewise a regular file, to read; or -1. Nothing else is ever opened. */
int proc_open_file_in(int root, const char *path);

/* A regular file by a path of our own, which may be one of /proc's links; or -1. */
int proc_open_file(const char *path);

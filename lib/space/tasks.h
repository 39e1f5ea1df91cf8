/*
 * Processes and threads, as a time-ordered stream of forks, execs, names and exits shows them. A
 * task that the stream never introduced is created on first mention.
 *
 * Each process has an address space (space.h). code_kind.h tells from a mapping's name what it
 * holds, and container.h tells a container from its cgroup.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/map.h"
#include "lib/space/space.h"

/* The kernel's limit is 16, but perf writes longer names for guests. */
#define TASK_NAME_SIZE 64

struct address_range {
    uint64_t start, end;
};

struct process {
    uint32_t pid;
    char name[TASK_NAME_SIZE]; /* Its leading thread's. */
    struct address_space space;
    void *data; /* The user's own. It starts NULL, and is released on exec and at the end. */
    uint32_t thread_count;
    bool is_replaced; /* A newer process has its ID. */
};

struct thread {
    uint32_t tid;
    char name[TASK_NAME_SIZE];
    struct process *process;
    uint64_t exit_number;       /* 0 while it lives. */
    uint64_t serial;            /* From 1. Unlike the ID, it is never used again. */
    struct address_range stack; /* The one that it was last seen on; empty if unknown. */
};

/* A thread is still sampled after its exit is reported, so it stays until this many more exit. */
#define TASKS_LINGERING 1024

/* Zeroed, perhaps with `release` set, it is empty. */
struct tasks {
    void (*release)(void *context, struct process *process); /* When `data` is not NULL. */
    void *context;

    struct map threads, processes;
    uint64_t name_changes;             /* Grows when any name does. */
    uint64_t thread_count, exit_count; /* Ever. */
    uint32_t exited[TASKS_LINGERING];
};

/* Pointers to tasks last until the next call that takes `tasks`. */
struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);

/* Replaces any task with the new one's ID. A new process gets a copy of its parent's space. */
struct thread *tasks_fork(struct tasks *tasks, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                          uint32_t parent_tid);

/* Empties the process's space. */
void tasks_exec(struct tasks *tasks, struct process *process);

void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name);
void tasks_exit(struct tasks *tasks, uint32_t tid);
void tasks_deinit(struct tasks *tasks);

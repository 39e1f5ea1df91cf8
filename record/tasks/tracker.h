/*
 * The recorded processes as they were at the time of the sample in hand, written as they change.
 *
 * tracker.c queues the kernel's changes and applies them in time order, with mappings.h keeping
 * each address space. Where we were not told, resync.h asks /proc (snapshot.h): for a process that
 * was already running, and after the kernel has dropped changes. binary_set.h holds what is mapped,
 * and opens each file through mapped_file.h. jit_names.h and kernel_names.h write the names that
 * would die with the device.
 */
#pragma once

#include "lib/space/tasks.h"
#include "record/events/capture.h"
#include "record/tasks/binary_set.h"
#include "record/tasks/jit_names.h"

/* A gap is a time in which the kernel may have dropped changes. */
struct gap_state {
    uint64_t count; /* Of those that have begun. */
    bool is_open;
};

/* A process's `data`. The owners of its regions are binaries. */
struct tracked_process {
    const char *container;           /* "" for none. */
    uint64_t container_time;         /* When that was last looked up. */
    struct jit_names *jit;           /* Once it has generated code. */
    const char *runtime;             /* The path of a binary that generates code, or NULL. */
    struct map noted_vdso_functions; /* A set. */
    struct address_space awaited;    /* Mappings of binaries whose `known_since` is yet to come. */
    uint32_t parent_pid;
    bool may_have_exec;    /* We may have missed one, so its name and its JIT are in doubt too. */
    struct gap_state gaps; /* The tracker's, when the mappings were last made to agree with it. */
    uint64_t last_alive;   /* The number of a sweep. */
};

struct queued_change {
    struct task_change change;
    char *text;                 /* What the change points to. */
    struct live_binary *binary; /* Never NULL, though only a mapping has one to speak of. */
    uint64_t gap_end;           /* Unless 0, this is no change, but the start of a gap. */
    int jitdump_fd;
    uint64_t number;
};

struct tracker {
    byte_buffer *out;
    struct binary_set *binaries;
    struct capture *capture;       /* NULL if nothing but the listener is fed. */
    struct script_reader *scripts; /* Or NULL. The caller sets it. */
    struct code_lists *code_lists; /* Likewise. */
    struct wait_tracker *waits;    /* Likewise. */
    struct tasks tasks;
    bool has_proc, stores_stacks;
    char *own_container;
    struct string_pool containers;

    VEC(struct queued_change) queue;
    size_t next_queued;
    bool is_queue_sorted;
    uint64_t change_count, applied_map_count; /* The second counts execs too. */
    uint64_t time;                            /* Of the newest change or sample so far. */

    struct map watched; /* From a PID to its jit_names, while they need watching. */
    bool has_contested_frames;
    char *ignored_map; /* A sentence about a perf map that was not trusted, or NULL. */
    struct gap_state gaps;
    uint64_t gap_end;      /* Of the last one. */
    uint64_t hidden_count; /* Processes whose mappings we may not read. */
};

/* The tracker must not move afterwards. */
void tracker_init(struct tracker *tracker, byte_buffer *out, struct binary_set *binaries,
                  struct capture *capture, bool has_proc, bool stores_stacks);
void tracker_deinit(struct tracker *tracker);

/* It opens what was mapped at once, and queues each change until its time comes. */
struct change_listener tracker_listener(struct tracker *tracker);

/* Queues all the changes that the kernel has for us. */
void tracker_read_changes(struct tracker *tracker);

/* Whether the thread's birth is among the changes that are kept. */
bool tracker_expects_thread(const struct tracker *tracker, uint32_t tid);

/* False if surely no task has ended yet, which spares asking /proc. */
bool tracker_may_have_seen_exit(const struct tracker *tracker);

/* Applies and writes the changes up to `time`. */
void tracker_advance(struct tracker *tracker, uint64_t time);

/* The thread, whose process has `data`. A process that is new to us is read from /proc. */
struct thread *tracker_thread(struct tracker *tracker, uint32_t pid, uint32_t tid);

/* Likewise for a sample, which may show that the process has moved to a container. */
struct thread *tracker_sampled_thread(struct tracker *tracker, struct sample_id origin);

/* Reads the perf maps that need watching. Returns the nanoseconds until the next round is due. */
uint64_t tracker_watch_maps(struct tracker *tracker);

/* Notes late names of generated code, and lets go of ended processes and of their binaries. */
void tracker_tidy(struct tracker *tracker);

/* For resync.c: starts the process afresh under a name, as an exec does. */
void tracker_apply_exec(struct tracker *tracker, const struct task_change *change);
void tracker_apply_name(struct tracker *tracker, const struct task_change *change);

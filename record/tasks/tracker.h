/*
 * The recorded processes as they were at the time of the sample in hand, written as they change.
 *
 * Changes come from the kernel or, for a process that was already running, from snapshot.h.
 * binary_set.h holds what they map, and opens each file through mapped_file.h. jit_names.h and
 * kernel_names.h write the names that would die with the device.
 */
#pragma once

#include "lib/space/tasks.h"
#include "record/events/capture.h"
#include "record/tasks/binary_set.h"
#include "record/tasks/jit_names.h"

/* A process's `data`. The owners of its regions are binaries. */
struct tracked_process {
    const char *container;           /* "" for none. */
    uint64_t container_time;         /* When that was last looked up. */
    struct jit_names *jit;           /* Once it has generated code. */
    struct map noted_vdso_functions; /* A set. */
    uint32_t parent_pid;
    uint64_t gap_count;  /* The tracker's, when this was last known to be whole. */
    uint64_t last_alive; /* The number of a sweep. */
};

struct queued_change {
    struct task_change change;
    char *text;                 /* What the change points to. */
    struct live_binary *binary; /* Never NULL, though only a mapping has one to speak of. */
    bool is_gap;                /* It is no change: the kernel dropped some from this time on. */
    int jitdump_fd;
    uint64_t number;
};

struct tracker {
    byte_buffer *out;
    struct binary_set *binaries;
    struct tasks tasks;
    bool has_proc, stores_stacks;
    char *own_container;
    struct string_pool containers;

    VEC(struct queued_change) queue;
    size_t next_queued;
    bool is_queue_sorted;
    uint64_t change_count;
    uint64_t time; /* Of the newest change or sample so far. */

    uint64_t patience; /* The least that jit_names_patience has given in this round. */
    bool has_contested_frames;
    uint64_t gap_count;    /* How often the kernel has dropped changes. */
    uint64_t hidden_count; /* Processes whose mappings we may not read. */
};

/* The tracker must not move afterwards. */
void tracker_init(struct tracker *tracker, byte_buffer *out, struct binary_set *binaries,
                  bool has_proc, bool stores_stacks);
void tracker_deinit(struct tracker *tracker);

/* It opens what was mapped at once, and queues each change until its time comes. */
struct change_listener tracker_listener(struct tracker *tracker);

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

/* Notes the name of a frame of generated code in the sample in hand. */
void tracker_note_generated(struct tracker *tracker, struct process *process, uint64_t address);

/* Notes late names of generated code, and lets go of ended processes and of their binaries. */
void tracker_tidy(struct tracker *tracker);

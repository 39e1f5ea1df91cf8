/*
 * Any number of perf events, started, stopped and read together.
 *
 * A thread takes two or more events on each CPU, so a large process needs more descriptors than we
 * may have. That limit is for each process, so small helper processes keep the excess.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* The events that take no samples. The first runs from the start. */
enum {
    REPORTS_CHANGES = -1,
    REPORTS_SWITCHES = -2,
};

struct held_event {
    int fd;
    int cpu;
    int number; /* Of the sampled event, or one of the two above. */
};

struct event_keeper {
    pid_t pid;
    int channel;
};

/* A zeroed one is empty. */
struct event_set {
    VEC(struct held_event) held;
    VEC(struct event_keeper) keepers;
};

/* Of one sampled event, in the order in which the kernel gives them. */
struct event_reading {
    uint64_t count; /* Sampled or not. For a clock, how long the subjects were on a CPU. */
    uint64_t lost;  /* How many samples found a ring full, or 0 if the kernel keeps no count. */
};

/* Hands the events so far to a helper, if `count` more would leave us short of descriptors. */
MUST_CHECK struct error *event_set_make_room(struct event_set *set, size_t count);
/* Closes those of one CPU that no helper has. */
void event_set_drop_cpu(struct event_set *set, int cpu);

void event_set_start(const struct event_set *set);
void event_set_stop(const struct event_set *set);
struct event_reading event_set_read(const struct event_set *set, size_t number);
void event_set_deinit(struct event_set *set);

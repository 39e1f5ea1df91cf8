/*
 * The perf events behind both backends. Whatever is watched gets these on each CPU: those that
 * sample, one that reports changes and, for waits, one that reports switches. Each has its own
 * rings, so that a change wakes the recorder at once, and no flood of one kind pushes out another.
 */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/error.h"
#include "record/events/event_set.h"
#include "record/events/perf_ring.h"
#include "record/events/sample.h"
#include "record/events/sampled_event.h"
#include "record/host/access.h"
#include "record/host/platform.h"

/* A record's size has 16 bits, and the kernel fits the copy to what the other fields leave. */
#define LARGEST_STACK_COPY ((size_t)65528)

/* With that of waits. */
#define MOST_SAMPLED_EVENTS (SAMPLER_EVENTS + 1)

struct event_settings {
    const sampled_event_list *sampled;
    uint32_t frequency;
    size_t stack_bytes; /* 0 walks frame pointers. It shrinks with the rings. */
    /* For one CPU. They shrink to fit the limit on locked memory. The second is 0 without waits. */
    size_t ring_bytes, switch_ring_bytes;
    int programs[MOST_SAMPLED_EVENTS]; /* A BPF program to run on each sample, or -1. */
    bool program_takes_all;            /* It leaves no sample to the event. */
};

struct cpu_rings {
    int cpu;
    struct perf_ring samples[MOST_SAMPLED_EVENTS], changes,
        switches; /* Unused ones have no size. */
    int witness;  /* For events on whole CPUs: a clock that runs for as long as they do; or -1. */
    uint64_t witnessed_nanos;
    uint64_t last_change_time, last_switch_time;
    bool was_full; /* The ring of changes was, and nothing has come since. */
};

/* What events attach to. */
struct event_subject {
    enum subject_kind {
        SUBJECT_COMMAND, /* A child that has yet to call exec, which starts the sampling. */
        SUBJECT_THREAD,
        SUBJECT_CGROUP,
        SUBJECT_SYSTEM,
    } kind;
    int id; /* A thread's ID, or a cgroup's descriptor. */
};

struct perf_events {
    const struct host_platform *platform;
    const struct host_access *access;
    struct event_settings settings;
    /* What this kernel allows. */
    bool samples_kernel, counts_losses, gives_build_ids;
    bool has_shrunk; /* The rings are smaller than was asked. */

    VEC(struct cpu_rings) cpus;
    struct event_set set;
    /* For events on whole CPUs, which the kernel ends for good when their CPU goes offline. */
    struct event_subject wide_subject;
    bool is_wide;
};

/* Finds out what the kernel allows, and makes the rings. Deinitialize it even on failure. */
MUST_CHECK struct error *perf_events_init(struct perf_events *events,
                                          const struct host_platform *platform,
                                          const struct host_access *access,
                                          struct event_settings settings);
void perf_events_deinit(struct perf_events *events);

/*
 * Changes are reported from now on, also for the tasks that the subject goes on to make. A thread
 * that has ended is no error.
 */
MUST_CHECK struct error *perf_events_attach(struct perf_events *events,
                                            struct event_subject subject);

/* Whether whole CPUs may be sampled. It watches nothing. */
MUST_CHECK struct error *perf_events_try_system(const struct perf_events *events);

/*
 * Events on a task follow it to a CPU that comes online, but those on whole CPUs do not. This puts
 * new ones on each such CPU, and returns whether there was any.
 */
bool perf_events_cover_new_cpus(struct perf_events *events);

/* A sampling event as the kernel is given it. */
struct perf_event_attr perf_events_attributes(const struct perf_events *events,
                                              const struct sampled_event *event);

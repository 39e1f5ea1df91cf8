/*
 * Samples and changes from the kernel, through whichever backend it allows.
 *
 * sampled_event.h says what is sampled, and perf_events.h opens the events for both backends. With
 * BPF, bpf_sampler.h attaches the program in bpf/ to them. perf_ring.h and bpf_ring.h read the
 * buffers, and both backends give a sample in the form of sample.h.
 */
#pragma once

#include "lib/base/observer.h"
#include "lib/perfdata/change.h"
#include "lib/perfdata/events.h"
#include "record/events/bpf_sampler.h"
#include "record/events/perf_events.h"
#include "record/options.h"

struct capture {
    sampled_event_list sampled;
    struct perf_events events;
    struct recorded_event layouts[MOST_SAMPLED_EVENTS]; /* Of the events' samples. */
    struct bpf_sampler *sampler;                        /* NULL in the perf backend. */
    struct error *why_not_bpf;                          /* If BACKEND_AUTO fell back. */
    size_t stack_bytes;                                 /* The most that a sample copies. */

    uint64_t cpus_checked; /* When we last looked for new CPUs; 0 while sampling is stopped. */
    uint64_t lost_in_rings[MOST_SAMPLED_EVENTS]; /* As their own records say. */
    uint64_t throttle_count; /* How often the kernel has paused an event for taking too long. */
};

/* Nothing is sampled until events are attached. It must not move. Deinitialize it even on failure.
 */
MUST_CHECK struct error *capture_init(struct capture *capture, const struct host_platform *platform,
                                      const struct host_access *access,
                                      const struct record_options *options);
void capture_deinit(struct capture *capture);

/* A command's exec starts the sampling by itself. */
void capture_start(struct capture *capture);
void capture_stop(struct capture *capture);

/* Sleeps until there is a change, a batch of samples, or something to read from `other_fd`. */
void capture_wait(const struct capture *capture, int other_fd, uint64_t timeout_nanos);

struct change_listener {
    change_visitor *on_change;
    /* Changes between these two times may have been dropped. */
    void (*on_gap)(void *context, uint64_t from, uint64_t to);
    void *context;
};

/* Visits every change so far. Those of different CPUs are not in time order. */
void capture_read_changes(struct capture *capture, struct change_listener listener);

typedef void sample_visitor(void *context, const struct live_sample *sample);

/* Visits the samples and switches up to `time`, oldest first. */
void capture_read_samples(struct capture *capture, uint64_t time, sample_visitor *visit,
                          void *context);

/* An event's samples lost so far. `is_final` also asks the kernel, which is slow but misses none.
 */
uint64_t capture_losses(const struct capture *capture, size_t event, bool is_final);

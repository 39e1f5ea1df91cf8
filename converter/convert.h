/* A recording becomes a profile. */
#pragma once

#include "lib/base/observer.h"
#include "lib/base/text.h"
#include "lib/finder/finder.h"
#include "lib/perfdata/recording.h"
#include "lib/profile/profile.h"
#include "lib/unwind/stop.h"

enum label_choice {
    LABEL_PID = 1 << 0,
    LABEL_COMM = 1 << 1,
    LABEL_THREAD = 1 << 2,
    LABEL_CONTAINER = 1 << 3,
    LABEL_PMU = 1 << 4,
    LABEL_TID = 1 << 5,
    LABEL_CPU = 1 << 6,
    LABEL_TIME = 1 << 7,
};
#define LABELS_BY_DEFAULT (LABEL_PID | LABEL_COMM | LABEL_THREAD | LABEL_CONTAINER | LABEL_PMU)

/* The keys, in the order of the bits above, and then NULL. */
extern const char *const label_keys[];

/* In nanoseconds, from `from` up to and including `to`. */
struct time_range {
    uint64_t from, to;
    /*
     * Whether it counts from the first sample for certain. Otherwise it does so unless it reaches
     * that sample's own timestamp, in which case it is a range of timestamps.
     */
    bool is_relative;
};
#define ALL_TIME ((struct time_range){0, UINT64_MAX, true})

/* Which samples to keep. An empty list keeps all. */
struct sample_filter {
    VEC(uint32_t) pids;
    text_list names; /* Of processes or threads. */
    const char *event;
    struct time_range time;
};

struct convert_options {
    struct finder *finder;        /* For the binaries that unwinding needs; may be NULL. */
    const text_list *search_path; /* What the user gave, for JIT maps; may be NULL. */
    unsigned labels;
    struct sample_filter filter;
    bool uses_perf_to_profile_names;
    bool names_host_kernel; /* If the running kernel is the recorded one. */
    unsigned jobs;
    const struct observer *observer;
};

/* Whether the filter's names have a task's, which the kernel may have cut short. */
bool sample_filter_has_name(const struct sample_filter *filter, const char *name);

struct event_total {
    char *name;
    uint64_t samples, weight, lost;
    bool is_clock;
};

/* An account of the work, for messages. Counts of samples are of those that were kept. */
struct conversion {
    struct recording_status status;
    VEC(struct event_total) events; /* Every event but `dummy`, with or without samples. */
    uint64_t samples_seen, samples, lost, throttles;
    uint64_t unreadable_records;
    bool is_event_unknown; /* The filter's. */
    bool has_partial_mappings;

    uint64_t stacks, unwound;
    struct stop_totals stops; /* Commonest first. */
    uint32_t stack_copy_size;
};

/* An empty result is not an error. `conversion` starts zeroed, and is the caller's to deinit. */
MUST_CHECK struct error *convert(struct recording *recording, const struct convert_options *options,
                                 struct profile **profile, struct conversion *conversion);

void conversion_deinit(struct conversion *conversion);

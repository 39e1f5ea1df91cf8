/* What the recorder samples: the one description that the kernel, the file and the summary share.
 */
#pragma once

#include "bpf/sampler.h"
#include "lib/base/error.h"
#include "record/options.h"

#define DEFAULT_EVENT "cpu-clock"

struct sampled_event {
    char *name; /* As the user gave it. */
    uint32_t type;
    uint64_t config;
    uint64_t period; /* Events for each sample, or 0 to sample at the options' frequency. */
    bool excludes_user, excludes_kernel;
    unsigned precision;
    bool is_wait; /* A thread leaves the CPU. See waits/waits.h for what becomes of the sample. */
};

/* An event's position is its number everywhere. */
typedef VEC(struct sampled_event) sampled_event_list;

/* Those that the options ask for. Whether this machine counts them is not checked. */
MUST_CHECK struct error *sampled_events_choose(const struct record_options *options,
                                               sampled_event_list *events);
void sampled_events_deinit(sampled_event_list *events);

/* The software and generic hardware events that have names. */
sampled_event_list sampled_events_known(void);

bool sampled_event_is_clock(const struct sampled_event *event);
/* What each of its samples weighs, or 0 if the kernel says so each time. */
uint64_t sampled_event_weight(const struct sampled_event *event, uint32_t frequency);

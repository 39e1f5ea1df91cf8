/* A sample's labels. */
#pragma once

#include "converter/replay/system.h"
#include "lib/perfdata/sample.h"

struct label_source {
    const struct recorded_event *event;
    const char *pmu; /* Or NULL. */
    const struct thread *thread;
    const struct perf_sample *sample;
};

/* Leaves out those that the recording does not tell. */
label_set_id labels_make(const struct recorded_system *system, const struct label_source *source,
                         struct profile *profile);

/* Whether samples of one thread and event can differ in their labels, names aside. */
static inline bool labels_vary(unsigned chosen, const struct recorded_event *event)
{
    return chosen & (LABEL_CPU | LABEL_TIME) ||
           (chosen & LABEL_CONTAINER && event->sample_type & SAMPLE_CGROUP);
}

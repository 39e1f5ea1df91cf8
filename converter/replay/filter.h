/* Which samples to keep. */
#pragma once

#include "lib/base/text.h"
#include "lib/space/tasks.h"

enum time_form {
    TIME_IN_SECONDS,
    TIME_OF_DAY,    /* Since the local midnight before last, so that none is 0. */
    TIME_WITH_DATE, /* Since 1970. */
};

/* In nanoseconds, from `from` up to and including `to`. */
struct time_range {
    uint64_t from, to;
    /*
     * Whether it counts from the first sample for certain. Otherwise it does so unless it reaches
     * that sample's own timestamp, in which case it is a range of timestamps.
     */
    bool is_relative;
    enum time_form form;
};
#define ALL_TIME ((struct time_range){0, UINT64_MAX, true})

/* An empty list keeps all. */
struct sample_filter {
    VEC(uint32_t) pids;
    text_list names; /* Of processes or threads. */
    const char *event;
    struct time_range time;
};

/* Whether the filter's names have a task's, which the kernel may have cut short. */
bool sample_filter_has_name(const struct sample_filter *filter, const char *name);
bool sample_filter_has_thread(const struct sample_filter *filter, const struct thread *thread);
/* The filter's range as timestamps, given the first sample's, and its date or else 0. */
struct time_range sample_filter_timestamps(const struct sample_filter *filter, uint64_t first_time,
                                           uint64_t first_date);

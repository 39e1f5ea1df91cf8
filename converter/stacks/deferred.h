/*
 * Since Linux 6.19 a sample taken in the kernel may leave its user stack to a later record, which
 * is written on the way back to user space. Such samples wait here for it.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/perfdata/sample.h"

/* Zeroed but for its first two fields, it is empty. */
struct deferred_samples {
    void (*take)(void *context, const struct recorded_event *event,
                 const struct perf_sample *sample);
    void *context;

    VEC(struct held_sample) held;
    size_t bytes_held;
};

struct held_sample {
    struct perf_record record; /* Its body is a copy. */
    uint8_t *copy;
    uint64_t cookie;
};

/* Keeps a copy of the sample, if its user stack is yet to come. */
bool deferred_hold(struct deferred_samples *deferred, const struct perf_record *record,
                   const struct perf_sample *sample);

/* Hands over the samples that were waiting for this record. False if it is too short. */
bool deferred_complete(struct deferred_samples *deferred, const struct perf_record *record);

/* Hands over the rest, as they are. */
void deferred_flush(struct deferred_samples *deferred);
void deferred_deinit(struct deferred_samples *deferred);

/*
 * A recording's ordered records, a batch at a time, so that the next batch can be mapped, inflated
 * and sorted on another thread while the last is in use. Batches are cut and filled at the same
 * points with or without the thread, so nothing that a caller sees depends on it.
 */
#pragma once

#include "lib/base/background.h"
#include "lib/perfdata/order.h"

struct record_batch {
    VEC(struct ordered_record) records;
    enum order_step end;   /* ORDER_RECORD if it is merely full. */
    struct error *failure; /* It comes after the records. */
    struct order_progress progress;
};

/* Zeroed but for its first two fields, it is ready. From then on, the order is its alone. */
struct record_batches {
    struct record_order *order;
    bool may_use_thread;

    struct record_batch current;
    size_t used_count;
    bool has_next; /* Filled, or being filled. */
    struct background background;
    struct record_batch *next; /* Apart, so that the two threads share no cache line. */
};

/* The record lasts until the next call. Facts change only during a call. */
MUST_CHECK struct error *batches_next(struct record_batches *batches, struct perf_record *record,
                                      bool *found);

/* One of the next few records, for prefetching what it will need; or NULL. */
const struct perf_record *batches_peek(const struct record_batches *batches);

void batches_deinit(struct record_batches *batches);

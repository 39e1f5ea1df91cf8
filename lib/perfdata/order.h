/*
 * The records of a recording's streams, in time order, with few of them in memory.
 *
 * A record can go once no unread one can be older. perf's FINISHED_ROUND marks promise that: all
 * that follows one is newer than all that preceded the one before. Where they are missing or far
 * apart, as in old files and under --threads, a file is scanned once for the same knowledge.
 *
 * simpleperf sorts as it writes, and then inserts mappings where they are first needed, with no
 * time or an old one. Its records keep the file's order.
 */
#pragma once

#include "lib/perfdata/facts.h"
#include "lib/perfdata/stream.h"

struct record_order;

/* `facts` learns from perf's own records as they are read. */
struct record_order *order_create(struct recording_facts *facts);

/* All streams are added before the first record is asked for, the header's own first. */
void order_add_stream(struct record_order *order, struct stream_origin origin);

/* The record lasts until chunk_return, which must not run beside any function of the order. */
struct ordered_record {
    struct perf_record record;
    struct input_chunk *chunk;
};

enum order_step {
    ORDER_RECORD,
    ORDER_FACT, /* It cannot go on without changing the facts, and `may_learn` was false. */
    ORDER_ENDED,
};

MUST_CHECK struct error *order_next(struct record_order *order, bool may_learn,
                                    struct ordered_record *next, enum order_step *step);

/* The memory that would be freed if every chunk were returned. */
size_t order_bytes_lent(const struct record_order *order);

struct order_progress {
    enum stream_state state; /* The worst of the streams'. */
    uint64_t position;       /* The sum of the streams'. */
    uint64_t record_count;
    bool was_hurried; /* Records went out of order, to stay within memory. */
};

struct order_progress order_progress(const struct record_order *order);

void order_destroy(struct record_order *order);

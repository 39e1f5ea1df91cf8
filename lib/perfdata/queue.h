/*
 * Records waiting for their turn. They arrive in long ascending runs, one from each CPU's buffer,
 * so the runs are merged and never sorted. Equal times keep their order. A zeroed queue is empty.
 */
#pragma once

#include "lib/base/vec.h"
#include "lib/perfdata/chunk.h"
#include "lib/perfdata/record.h"

struct queued_record {
    struct perf_record record;
    struct input_chunk *chunk;
    uint32_t next; /* In its run or among the spare entries, plus one. */
};

struct queue_run {
    uint64_t time, number; /* Of its first record, and of the run. */
    uint32_t first;
};

struct record_queue {
    VEC(struct queued_record) entries;
    VEC(struct queue_run) heap;
    uint32_t spare, newest; /* Entries, plus one. */
    size_t spare_count;
    uint64_t run_count;
};

/* Takes a reference to the chunk. */
void queue_push(struct record_queue *queue, const struct perf_record *record,
                struct input_chunk *chunk);

static inline bool queue_has_up_to(const struct record_queue *queue, uint64_t time)
{
    return queue->heap.count && queue->heap.items[0].time <= time;
}

/* Takes the oldest record from a queue that has one. The caller releases the chunk. */
struct input_chunk *queue_pop(struct record_queue *queue, struct perf_record *record);

void queue_deinit(struct record_queue *queue);

/* Each event's weights and losses. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/table.h"
#include "lib/perfdata/sample.h"

struct event_counts {
    uint64_t seen;
    uint64_t kept, kept_weight;
    uint64_t lost_in_buffer; /* Records of any kind, as the kernel reported them on the way. */
    uint64_t lost_in_all;    /* The same losses again, as perf read them at the end. */
    uint64_t lost_in_hardware;
};

struct counter_reading {
    uint64_t id, total;
    uint32_t tid;
};

/* Zeroed but for `events`, it is ready. */
struct event_totals {
    const struct recorded_events *events;
    VEC(struct event_counts) counts; /* By the event's index. */
    VEC(struct counter_reading) readings;
    struct table reading_index;
};

static inline struct event_counts *totals_of(struct event_totals *totals,
                                             const struct recorded_event *event)
{
    while (totals->counts.count <= event->index)
        vec_push(&totals->counts, (struct event_counts){0});
    return &totals->counts.items[event->index];
}

/* The weight of a sample that does not carry its own. */
uint64_t totals_usual_period(const struct recorded_event *event);

/* How much a counter has grown since it was last read. */
uint64_t totals_growth(struct event_totals *totals, const struct recorded_event *event,
                       uint32_t tid, struct counter_value value);

/* False if the record is too short. */
bool totals_add_loss(struct event_totals *totals, const struct perf_record *record);

/* Sets `lost[i]`, for each event, to its lost samples, each counted once. */
void totals_losses(struct event_totals *totals, uint64_t *lost);

void totals_deinit(struct event_totals *totals);

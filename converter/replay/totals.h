/* Each event's weights and losses. */
#pragma once

#include "converter/replay/account.h"
#include "converter/replay/event_identity.h"
#include "lib/base/table.h"
#include "lib/perfdata/sample.h"

struct event_counts {
    /* Worked out when the event is first met, by when a pipe has named it. */
    struct event_identity identity;
    bool is_wanted;

    uint64_t seen;
    uint64_t kept, kept_weight;
    uint64_t lost_in_buffer; /* Records of any kind, as the kernel reported them on the way. */
    uint64_t lost_in_all;    /* The same losses again, as perf read them at the end. */
    uint64_t lost_in_hardware;
    uint64_t kept_lost, lost_weight; /* Once finished: those that the filter would have kept. */
};

struct counter_reading {
    uint64_t id, total;
    uint32_t tid;
};

/* Zeroed but for its first two fields, it is ready. */
struct event_totals {
    const struct recorded_events *events;
    const char *wanted_event;        /* NULL for all. */
    VEC(struct event_counts) counts; /* By the event's index. */
    VEC(struct counter_reading) readings;
    struct table reading_index;
};

struct event_counts *totals_meet(struct event_totals *totals, const struct recorded_event *event);

static inline struct event_counts *totals_of(struct event_totals *totals,
                                             const struct recorded_event *event)
{
    const bool is_known =
        event->index < totals->counts.count && totals->counts.items[event->index].identity.name;
    return is_known ? &totals->counts.items[event->index] : totals_meet(totals, event);
}

/* The weight of a sample that does not carry its own. */
uint64_t totals_usual_period(const struct recorded_event *event);

/* How much a counter has grown since it was last read. */
uint64_t totals_growth(struct event_totals *totals, const struct recorded_event *event,
                       uint32_t tid, struct counter_value value);

/* False if the record is too short. */
bool totals_add_loss(struct event_totals *totals, const struct perf_record *record);

/* Settles the losses, and fills in the account's events and counts of samples. */
void totals_finish(struct event_totals *totals, struct replay_account *account);
uint64_t totals_memory(const struct event_totals *totals);

void totals_deinit(struct event_totals *totals);

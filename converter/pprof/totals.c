#include "converter/pprof/totals.h"

#include "lib/base/clock.h"

uint64_t totals_usual_period(const struct recorded_event *event)
{
    if (!event->period_or_frequency)
        return 1;
    if (!event->is_frequency)
        return event->period_or_frequency;
    return event_is_clock(event) ? NANOS_PER_SECOND / event->period_or_frequency : 1;
}

static struct counter_reading *find_reading(struct event_totals *totals, uint64_t id, uint32_t tid)
{
    const uint32_t hash = hash_pair(id, tid);
    table_each_match (index, &totals->reading_index, hash)
        if (totals->readings.items[index].id == id && totals->readings.items[index].tid == tid)
            return &totals->readings.items[index];
    table_add(&totals->reading_index, hash, totals->readings.count);
    vec_push(&totals->readings, (struct counter_reading){.id = id, .tid = tid});
    return vec_last(&totals->readings);
}

uint64_t totals_growth(struct event_totals *totals, const struct recorded_event *event,
                       uint32_t tid, struct counter_value value)
{
    /* Each thread that inherits a counter has a count of its own under the one ID. */
    struct counter_reading *reading = find_reading(totals, value.id, event->is_inherited ? tid : 0);
    const uint64_t before = reading->total;
    reading->total = value.total;
    return value.total >= before ? value.total - before : value.total;
}

static void add_saturating(uint64_t *sum, uint64_t amount)
{
    *sum += MIN_OF(amount, (uint64_t)INT64_MAX - *sum);
}

bool totals_add_loss(struct event_totals *totals, const struct perf_record *record)
{
    struct cursor body = record->body;
    const struct recorded_event *event = record->event;
    if (record->type == RECORD_LOST) {
        const struct recorded_event *named = map_get(&totals->events->by_id, cursor_u64(&body));
        event = named ? named : event;
    }
    const uint64_t lost = cursor_u64(&body);
    if (!event || body.overrun)
        return false;
    struct event_counts *counts = totals_of(totals, event);
    if (record->type == RECORD_LOST)
        add_saturating(&counts->lost_in_buffer, lost);
    else if (!record->time && event->read_format & READ_LOST &&
             !(record->misc & MISC_LOST_TO_FILTER))
        add_saturating(&counts->lost_in_all, lost);
    else if (!(record->misc & MISC_LOST_TO_FILTER))
        add_saturating(&counts->lost_in_hardware, lost);
    return true;
}

void totals_losses(struct event_totals *totals, uint64_t *lost)
{
    uint64_t in_buffer = 0, in_all = 0;
    const struct recorded_event *first_sampled = NULL;
    vec_each (event, &totals->events->list) {
        const struct event_counts *counts = totals_of(totals, *event);
        add_saturating(&in_buffer, counts->lost_in_buffer);
        add_saturating(&in_all, counts->lost_in_all);
        first_sampled = !first_sampled && counts->seen ? *event : first_sampled;
    }
    vec_each (event, &totals->events->list) {
        const struct event_counts *counts = totals_of(totals, *event);
        /* Events share a buffer, and its losses are reported by whichever of them writes next. */
        const size_t owner =
            counts->seen || !first_sampled ? (*event)->index : first_sampled->index;
        if (in_buffer > in_all)
            add_saturating(&lost[owner], counts->lost_in_buffer);
        else
            add_saturating(&lost[(*event)->index], counts->lost_in_all);
        add_saturating(&lost[(*event)->index], counts->lost_in_hardware);
    }
}

void totals_deinit(struct event_totals *totals)
{
    vec_free(&totals->counts);
    vec_free(&totals->readings);
    table_deinit(&totals->reading_index);
}

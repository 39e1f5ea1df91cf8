#include "converter/replay/totals.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"

struct event_counts *totals_meet(struct event_totals *totals, const struct recorded_event *event)
{
    while (totals->counts.count <= event->index)
        vec_push(&totals->counts, (struct event_counts){0});
    struct event_counts *counts = &totals->counts.items[event->index];
    counts->identity = event_identity_of(totals->events, event);
    counts->is_wanted =
        !totals->wanted_event || event_is_called(totals->events, event, totals->wanted_event);
    return counts;
}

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

/* Sets `lost[i]`, for each event, to its lost samples, each counted once. */
static void count_losses(struct event_totals *totals, uint64_t *lost)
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

static bool is_dummy(const struct recorded_event *event)
{
    return event->type == EVENT_SOFTWARE && event->config == SOFTWARE_DUMMY;
}

static uint64_t rounded(double value)
{
    return value < 0x1p63 ? (uint64_t)(value + 0.5) : INT64_MAX;
}

/* A lost sample was probably like the others, both in weight and in passing the filters. */
static void estimate_lost(struct event_counts *counts, uint64_t lost)
{
    counts->kept_lost =
        counts->seen ? rounded((double)lost * (double)counts->kept / (double)counts->seen) : lost;
    if (counts->kept)
        counts->lost_weight = rounded((double)counts->kept_lost *
                                      ((double)counts->kept_weight / (double)counts->kept));
}

/* The first recorded event of each of the account's. */
typedef VEC(const struct recorded_event *) event_list;

/* A hybrid CPU's kinds of core share one total. Other namesakes are numbered. */
static size_t find_total(struct event_totals *totals, event_list *firsts,
                         const struct recorded_event *event, struct replay_account *account)
{
    const struct event_identity identity = totals_of(totals, event)->identity;
    size_t namesakes = 0;
    for (size_t i = 0; i < firsts->count; i++) {
        const struct event_identity *known = &totals_of(totals, firsts->items[i])->identity;
        if (!text_equals(known->name, identity.name))
            continue;
        if (identity.pmu && known->pmu)
            return i;
        namesakes++;
    }
    char *name =
        namesakes ? xasprintf("%s#%zu", identity.name, namesakes + 1) : xstrdup(identity.name);
    vec_push(firsts, event);
    vec_push(&account->events, (struct event_total){.name = name,
                                                    .is_clock = event_is_clock(event),
                                                    .is_wait = event->wait_form != WAIT_NONE});
    return firsts->count - 1;
}

static void add_to_account(const struct event_counts *counts, struct event_total *total,
                           struct replay_account *account)
{
    total->samples += counts->kept;
    total->weight += counts->kept_weight;
    total->lost += counts->kept_lost;
    total->is_wanted |= counts->is_wanted;
    account->samples_seen += counts->seen;
    account->samples += counts->kept;
    account->lost += counts->kept_lost;
    account->is_event_unknown &= !counts->is_wanted;
}

static uint64_t period_of(const struct recorded_event *event, const struct event_total *total)
{
    const bool varies = total->is_wait || (event->is_frequency && !total->is_clock);
    return varies && total->samples ? total->weight / total->samples : totals_usual_period(event);
}

void totals_finish(struct event_totals *totals, struct replay_account *account)
{
    AUTO_FREE uint64_t *lost = xcalloc(totals->events->list.count, sizeof *lost);
    AUTO_VEC event_list firsts = {0};
    count_losses(totals, lost);
    account->is_event_unknown = totals->wanted_event;
    vec_each (each, &totals->events->list) {
        const struct recorded_event *event = *each;
        struct event_counts *counts = totals_of(totals, event);
        account->stack_copy_size = MAX_OF(account->stack_copy_size, event->stack_copy_size);
        vec_push(&account->total_of_event, 0);
        if (is_dummy(event) && !counts->seen)
            continue;
        estimate_lost(counts, lost[event->index]);
        const size_t position = find_total(totals, &firsts, event, account);
        *vec_last(&account->total_of_event) = position;
        add_to_account(counts, &account->events.items[position], account);
    }
    for (size_t i = 0; i < firsts.count; i++)
        account->events.items[i].period = period_of(firsts.items[i], &account->events.items[i]);
}

uint64_t totals_memory(const struct event_totals *totals)
{
    return (uint64_t)totals->readings.count *
           (sizeof(struct counter_reading) + 2 * sizeof(struct table_slot));
}

void totals_deinit(struct event_totals *totals)
{
    vec_each (counts, &totals->counts)
        event_identity_deinit(&counts->identity);
    vec_free(&totals->counts);
    vec_free(&totals->readings);
    table_deinit(&totals->reading_index);
}

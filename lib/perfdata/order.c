#include "lib/perfdata/order.h"

#include "lib/base/limits.h"
#include "lib/perfdata/queue.h"

/* With this much waiting, reading a file twice is better than holding more of it. */
#define SCAN_THRESHOLD (16 * MIB)
/* A pipe without round marks cannot be scanned. Its disorder is one pass over perf's buffers. */
#define UNMARKED_PIPE_WINDOW (64 * MIB)
#define RECORDS_PER_FLOOR 128

struct lane {
    struct stream_origin origin;
    struct record_stream *stream;
    uint64_t record_count;
    uint64_t floor; /* No unread record is older. */
    uint64_t newest, newest_at_last_round;
    bool has_rounds, is_scanned;
    VEC(uint64_t) floors; /* From the scan: one for each RECORDS_PER_FLOOR records. */
};

struct record_order {
    struct recording_facts *facts;
    struct chunk_pool pool;
    struct record_queue queue;
    VEC(struct lane) lanes;
    struct lane *slowest;           /* The one with the lowest floor. */
    struct ordered_record unsorted; /* Read from the slowest lane. Its stream holds the chunk. */
    uint64_t newest_given;
    bool was_hurried;
};

struct record_order *order_create(struct recording_facts *facts)
{
    struct record_order *order = NEW(struct record_order);
    order->facts = facts;
    return order;
}

void order_add_stream(struct record_order *order, struct stream_origin origin)
{
    vec_push(&order->lanes,
             (struct lane){.origin = origin, .stream = stream_create(origin, &order->pool)});
    order->slowest = order->lanes.items;
}

static void set_floor(struct record_order *order, struct lane *lane, uint64_t floor)
{
    lane->floor = floor;
    order->slowest = order->lanes.items;
    vec_each (other, &order->lanes)
        if (other->floor < order->slowest->floor)
            order->slowest = other;
}

static struct error *scan(struct record_order *order, struct lane *lane)
{
    AUTO(stream_destroy) struct record_stream *stream = stream_create(lane->origin, &order->pool);
    bool has_seen_time = false;
    for (uint64_t count = 0;; count++) {
        struct perf_record record;
        struct input_chunk *chunk;
        TRY(stream_next(stream, &record, &chunk));
        if (!chunk)
            break;
        events_identify(&order->facts->events, &record);
        if (count % RECORDS_PER_FLOOR == 0)
            vec_push(&lane->floors, UINT64_MAX - 1);
        /* The untimed records at the start describe running tasks, and must come before all. */
        has_seen_time |= record.time != 0;
        if ((record.time || !has_seen_time) && record.time < *vec_last(&lane->floors))
            *vec_last(&lane->floors) = record.time;
    }
    for (size_t i = lane->floors.count; i-- > 1;)
        lane->floors.items[i - 1] = MIN_OF(lane->floors.items[i - 1], lane->floors.items[i]);
    lane->is_scanned = true;
    return NULL;
}

static void advance_floor(struct record_order *order, struct lane *lane,
                          const struct perf_record *record)
{
    lane->record_count++;
    lane->newest = MAX_OF(lane->newest, record->time);
    if (lane->is_scanned) {
        const uint64_t index = lane->record_count / RECORDS_PER_FLOOR;
        if (lane->record_count % RECORDS_PER_FLOOR == 0 && index < lane->floors.count)
            set_floor(order, lane, lane->floors.items[index]);
    } else if (record->type == RECORD_FINISHED_ROUND) {
        set_floor(order, lane, lane->newest_at_last_round);
        lane->newest_at_last_round = lane->newest;
        lane->has_rounds = true;
    }
}

/* Without sample_id_all only samples have times, and sorting them would part them from mappings. */
static bool can_wait(const struct record_order *order, const struct perf_record *record)
{
    const struct recorded_events *events = &order->facts->events;
    return record->time && events->list.count && events->list.items[0]->has_sample_id_all &&
           !order->facts->simpleperf.is_writer;
}

static size_t bytes_waiting(const struct record_order *order)
{
    const size_t for_reading = (MAPPED_CHUNK_SIZE + CHUNK_SIZE) * order->lanes.count;
    const size_t in_chunks = order->pool.bytes_in_use;
    return in_chunks > for_reading ? in_chunks - for_reading : 0;
}

static bool is_overfull(const struct record_order *order)
{
    const struct lane *lane = order->slowest;
    const bool is_blind = lane->origin.source && !lane->has_rounds;
    const size_t waiting = order->queue.entries.count - order->queue.spare_count;
    return bytes_waiting(order) + waiting * sizeof(struct queued_record) >
           (is_blind ? UNMARKED_PIPE_WINDOW : LIMIT_REORDER_BYTES);
}

static struct error *read_unsorted(struct record_order *order)
{
    struct lane *lane = order->slowest;
    if (!lane->is_scanned && !lane->origin.source && !order->facts->simpleperf.is_writer &&
        (order->lanes.count > 1 || bytes_waiting(order) > SCAN_THRESHOLD))
        TRY(scan(order, lane));
    TRY(stream_next(lane->stream, &order->unsorted.record, &order->unsorted.chunk));
    if (order->unsorted.chunk)
        events_identify(&order->facts->events, &order->unsorted.record);
    else
        set_floor(order, lane, UINT64_MAX);
    return NULL;
}

/* Queues the unsorted record. True if it is for the caller at once instead. */
static bool sort_in(struct record_order *order, struct ordered_record *next)
{
    const struct perf_record *record = &order->unsorted.record;
    struct input_chunk *chunk = TAKE(order->unsorted.chunk);
    advance_floor(order, order->slowest, record);
    if (can_wait(order, record)) {
        queue_push(&order->queue, record, chunk);
        return false;
    }
    chunk->references++;
    *next = (struct ordered_record){*record, chunk};
    return true;
}

static bool take_if_due(struct record_order *order, struct ordered_record *next)
{
    const bool is_due = queue_has_up_to(&order->queue, order->slowest->floor);
    if (!is_due && !(queue_has_up_to(&order->queue, UINT64_MAX) && is_overfull(order)))
        return false;
    next->chunk = queue_pop(&order->queue, &next->record);
    order->was_hurried |= !is_due && next->record.time < order->newest_given;
    order->newest_given = MAX_OF(order->newest_given, next->record.time);
    return true;
}

struct error *order_next(struct record_order *order, bool may_learn, struct ordered_record *next,
                         enum order_step *step)
{
    const struct ordered_record *unsorted = &order->unsorted;
    for (*step = ORDER_RECORD;;) {
        if (unsorted->chunk && facts_may_be_in(&unsorted->record)) {
            if (!may_learn) {
                *step = ORDER_FACT;
                return NULL;
            }
            TRY(facts_read_record(order->facts, &unsorted->record));
        }
        if ((unsorted->chunk && sort_in(order, next)) || take_if_due(order, next)) {
            chunk_lend(next->chunk);
            return NULL;
        }
        if (order->slowest->floor == UINT64_MAX) {
            *step = ORDER_ENDED;
            return NULL;
        }
        TRY(read_unsorted(order));
    }
}

size_t order_bytes_lent(const struct record_order *order)
{
    return order->pool.bytes_lent;
}

struct order_progress order_progress(const struct record_order *order)
{
    struct order_progress progress = {.was_hurried = order->was_hurried};
    vec_each (lane, &order->lanes) {
        progress.state = MAX_OF(progress.state, stream_state(lane->stream));
        progress.position += stream_position(lane->stream);
        progress.record_count += lane->record_count;
    }
    return progress;
}

void order_destroy(struct record_order *order)
{
    if (!order)
        return;
    queue_deinit(&order->queue);
    vec_each (lane, &order->lanes) {
        stream_destroy(lane->stream);
        vec_free(&lane->floors);
    }
    vec_free(&order->lanes);
    chunk_pool_deinit(&order->pool);
    free(order);
}

#include "lib/perfdata/batches.h"

#include "lib/base/limits.h"

/* A few milliseconds of work for the caller, beside which starting a thread is nothing. */
#define BATCH_RECORDS 8192
#define BATCH_BYTES (2 * MIB)
#define RECORDS_AHEAD 3
#define PREFETCHED_BYTES 448

static void empty(struct record_batch *batch)
{
    vec_each (held, &batch->records)
        chunk_return(held->chunk);
    batch->records.count = 0;
}

/* Facts may change only while no earlier record waits to be used. */
static void fill(struct record_order *order, struct record_batch *batch, bool may_learn)
{
    empty(batch);
    vec_reserve(&batch->records, BATCH_RECORDS);
    /* Chunks count, and not records, since a small record may be all that keeps a chunk. */
    const size_t most_lent = order_bytes_lent(order) + BATCH_BYTES;
    while (batch->records.count < BATCH_RECORDS && order_bytes_lent(order) < most_lent) {
        struct ordered_record *next = &batch->records.items[batch->records.count];
        batch->failure = order_next(order, may_learn && !batch->records.count, next, &batch->end);
        if (batch->failure || batch->end != ORDER_RECORD)
            break;
        batch->records.count++;
    }
    batch->progress = order_progress(order);
}

static void *fill_next(void *argument)
{
    const struct record_batches *batches = argument;
    fill(batches->order, batches->next, false);
    return NULL;
}

static void advance(struct record_batches *batches)
{
    if (!batches->next)
        batches->next = NEW(struct record_batch);
    background_wait(&batches->background);
    if (batches->has_next) {
        const struct record_batch used = batches->current;
        batches->current = *batches->next;
        *batches->next = used;
    } else {
        empty(batches->next);
        fill(batches->order, &batches->current, true);
    }
    batches->used_count = 0;
    batches->has_next = !batches->current.failure && batches->current.end == ORDER_RECORD;
    if (batches->has_next && batches->may_use_thread)
        background_start(&batches->background, fill_next, batches);
    else if (batches->has_next)
        fill_next(batches);
}

static void free_records(struct record_batch *batch)
{
    empty(batch);
    vec_free(&batch->records);
}

/* What the caller does next needs the most memory. */
static struct error *finish(struct record_batches *batches)
{
    free_records(&batches->current);
    free_records(batches->next);
    batches->used_count = 0;
    return TAKE(batches->current.failure);
}

/* By its turn a record has left the cache, or is in another core's. */
static void prefetch(struct cursor body)
{
    for (size_t at = 0; at < MIN_OF(body.left, PREFETCHED_BYTES); at += CACHE_LINE_BYTES)
        __builtin_prefetch(body.next + at);
    __builtin_prefetch(body.next + body.left - (body.left != 0));
}

struct error *batches_next(struct record_batches *batches, struct perf_record *record, bool *found)
{
    struct record_batch *batch = &batches->current;
    for (*found = false; batches->used_count == batch->records.count; advance(batches))
        if (batch->failure || batch->end == ORDER_ENDED)
            return finish(batches);
    if (batches->used_count + RECORDS_AHEAD < batch->records.count)
        prefetch(batch->records.items[batches->used_count + RECORDS_AHEAD].record.body);
    *record = batch->records.items[batches->used_count++].record;
    *found = true;
    return NULL;
}

const struct perf_record *batches_peek(const struct record_batches *batches)
{
    const struct record_batch *batch = &batches->current;
    return batches->used_count < batch->records.count
               ? &batch->records.items[batches->used_count].record
               : NULL;
}

static void batch_deinit(struct record_batch *batch)
{
    free_records(batch);
    error_destroy(batch->failure);
}

void batches_deinit(struct record_batches *batches)
{
    background_wait(&batches->background);
    batch_deinit(&batches->current);
    if (batches->next)
        batch_deinit(batches->next);
    free(batches->next);
}

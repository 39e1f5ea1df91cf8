#include "lib/perfdata/queue.h"

static bool comes_before(const struct queue_run *a, const struct queue_run *b)
{
    return a->time != b->time ? a->time < b->time : a->number < b->number;
}

static void add_run(struct record_queue *queue, struct queue_run run)
{
    vec_push(&queue->heap, run);
    struct queue_run *heap = queue->heap.items;
    size_t at = queue->heap.count - 1;
    for (; at && comes_before(&run, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = run;
}

static void replace_top(struct record_queue *queue, struct queue_run run)
{
    struct queue_run *heap = queue->heap.items;
    size_t at = 0;
    for (size_t child = 1; child < queue->heap.count; at = child, child = 2 * at + 1) {
        child += child + 1 < queue->heap.count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &run))
            break;
        heap[at] = heap[child];
    }
    heap[at] = run;
}

static uint32_t take_entry(struct record_queue *queue)
{
    const uint32_t spare = queue->spare;
    if (spare) {
        queue->spare = queue->entries.items[spare - 1].next;
        queue->spare_count--;
        __builtin_prefetch(queue->entries.items + queue->spare - (queue->spare != 0));
        return spare;
    }
    vec_reserve(&queue->entries, 1);
    return (uint32_t)++queue->entries.count;
}

void queue_push(struct record_queue *queue, const struct perf_record *record,
                struct input_chunk *chunk)
{
    const uint32_t entry = take_entry(queue);
    chunk->references++;
    queue->entries.items[entry - 1] = (struct queued_record){*record, chunk, 0};
    struct queued_record *newest = queue->newest ? &queue->entries.items[queue->newest - 1] : NULL;
    if (newest && newest->record.time <= record->time)
        newest->next = entry;
    else
        add_run(queue, (struct queue_run){record->time, queue->run_count++, entry});
    queue->newest = entry;
}

/* A record waits for a round or two, and by then it has left the cache. */
static void prefetch_run(const struct record_queue *queue, uint32_t entry)
{
    const struct queued_record *next = &queue->entries.items[entry - 1];
    if (next->next) {
        __builtin_prefetch(&queue->entries.items[next->next - 1]);
        __builtin_prefetch(&queue->entries.items[next->next - 1].next);
    }
}

struct input_chunk *queue_pop(struct record_queue *queue, struct perf_record *record)
{
    struct queue_run run = queue->heap.items[0];
    struct queued_record *oldest = &queue->entries.items[run.first - 1];
    const uint32_t next = oldest->next;
    *record = oldest->record;
    oldest->next = queue->spare;
    queue->spare = run.first;
    queue->spare_count++;
    if (queue->newest == run.first)
        queue->newest = 0;
    if (next)
        prefetch_run(queue, next);
    if (next)
        run = (struct queue_run){queue->entries.items[next - 1].record.time, run.number, next};
    else
        run = queue->heap.items[--queue->heap.count];
    replace_top(queue, run);
    return oldest->chunk;
}

void queue_deinit(struct record_queue *queue)
{
    struct perf_record record;
    while (queue->heap.count)
        chunk_release(queue_pop(queue, &record));
    vec_free(&queue->entries);
    vec_free(&queue->heap);
}

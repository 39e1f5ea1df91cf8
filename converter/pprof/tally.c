#include "converter/pprof/tally.h"

#define VALUE_COUNT ((size_t)2)
/* A few milliseconds of work, beside which starting a thread is nothing. */
#define BATCH_ENTRIES 8192
#define BATCH_FRAMES (32 * BATCH_ENTRIES)
/* The look-ups whose memory is fetched together. */
#define GROUP_ENTRIES ((size_t)32)

struct waiting_entry {
    struct tally_entry entry;
    uint32_t hash, first_frame, depth;
};

struct tally_batch {
    VEC(struct waiting_entry) entries;
    VEC(uint32_t) frames;
};

/* The background thread's alone, while it runs. */
struct tally_sums {
    struct tally_batch batch;
    struct tallied_stacks stacks;
    struct table index;
};

static const uint32_t *stack_of(const struct tally_sums *sums, const struct waiting_entry *waiting)
{
    return sums->batch.frames.items + waiting->first_frame;
}

static int64_t *find_values(struct tally_sums *sums, const struct waiting_entry *waiting)
{
    const uint32_t *stack = stack_of(sums, waiting);
    const size_t size = waiting->depth * sizeof *stack;
    table_each_match (index, &sums->index, waiting->hash) {
        const struct pprof_sample *known = &sums->stacks.samples.items[index];
        if (known->labels == waiting->entry.labels && known->depth == waiting->depth &&
            sums->stacks.events.items[index] == waiting->entry.event &&
            memcmp(known->stack, stack, size) == 0)
            return &sums->stacks.values.items[VALUE_COUNT * index];
    }
    table_add(&sums->index, waiting->hash, sums->stacks.samples.count);
    vec_push(&sums->stacks.samples,
             (struct pprof_sample){arena_copy(&sums->stacks.arena, stack, size), waiting->depth,
                                   waiting->entry.labels});
    vec_push(&sums->stacks.events, waiting->entry.event);
    vec_append(&sums->stacks.values, (const int64_t[VALUE_COUNT]){0}, VALUE_COUNT);
    return &sums->stacks.values.items[sums->stacks.values.count - VALUE_COUNT];
}

static void hash_and_prefetch(const struct tally_sums *sums, struct waiting_entry *group,
                              size_t count)
{
    for (struct waiting_entry *waiting = group; waiting < group + count; waiting++) {
        waiting->hash = hash_bytes(stack_of(sums, waiting), waiting->depth * sizeof(uint32_t),
                                   (uint64_t)waiting->entry.event << 32 | waiting->entry.labels);
        table_prefetch(&sums->index, waiting->hash);
    }
    for (size_t i = 0; i < count; i++) {
        table_each_match (index, &sums->index, group[i].hash) {
            __builtin_prefetch(&sums->stacks.samples.items[index]);
            __builtin_prefetch(&sums->stacks.values.items[VALUE_COUNT * index]);
        }
    }
}

static void *add_batch(void *argument)
{
    struct tally_sums *sums = argument;
    const size_t total = sums->batch.entries.count;
    for (size_t i = 0; i < total; i++) {
        struct waiting_entry *waiting = &sums->batch.entries.items[i];
        if (i % GROUP_ENTRIES == 0)
            hash_and_prefetch(sums, waiting, MIN_OF(GROUP_ENTRIES, total - i));
        int64_t *values = find_values(sums, waiting);
        values[0] = value_add(values[0], (int64_t)MIN_OF(waiting->entry.count, INT64_MAX));
        values[1] = value_add(values[1], (int64_t)MIN_OF(waiting->entry.weight, INT64_MAX));
    }
    sums->batch.entries.count = sums->batch.frames.count = 0;
    return NULL;
}

static void hand_over(struct stack_tally *tally, bool uses_thread)
{
    struct tally_sums *sums = tally->sums;
    background_wait(&tally->background);
    tally->bytes_in_use =
        sums->stacks.arena.total_bytes +
        sums->stacks.samples.count * (sizeof(struct pprof_sample) + VALUE_COUNT * sizeof(int64_t) +
                                      2 * sizeof(struct table_slot));
    const struct tally_batch emptied = sums->batch;
    sums->batch = *tally->filling;
    *tally->filling = emptied;
    if (uses_thread)
        background_start(&tally->background, add_batch, sums);
    else
        add_batch(sums);
}

void tally_add(struct stack_tally *tally, struct tally_entry entry, const uint32_t *stack,
               size_t depth)
{
    if (!tally->sums) {
        tally->sums = NEW(struct tally_sums);
        tally->filling = NEW(struct tally_batch);
    }
    struct tally_batch *batch = tally->filling;
    vec_push(&batch->entries,
             (struct waiting_entry){entry, 0, (uint32_t)batch->frames.count, (uint32_t)depth});
    vec_append(&batch->frames, stack, depth);
    if (batch->entries.count == BATCH_ENTRIES || batch->frames.count >= BATCH_FRAMES)
        hand_over(tally, tally->may_use_thread);
}

struct tallied_stacks tally_finish(struct stack_tally *tally)
{
    struct tally_sums *sums = tally->sums;
    if (!sums)
        return (struct tallied_stacks){0};
    hand_over(tally, false);
    table_deinit(&sums->index);
    const struct tallied_stacks stacks = sums->stacks;
    sums->stacks = (struct tallied_stacks){0};
    return stacks;
}

void tallied_stacks_deinit(struct tallied_stacks *stacks)
{
    vec_free(&stacks->samples);
    vec_free(&stacks->values);
    vec_free(&stacks->events);
    arena_deinit(&stacks->arena);
}

static void batch_deinit(struct tally_batch *batch)
{
    vec_free(&batch->entries);
    vec_free(&batch->frames);
}

void tally_deinit(struct stack_tally *tally)
{
    struct tally_sums *sums = tally->sums;
    if (!sums)
        return;
    background_wait(&tally->background);
    batch_deinit(tally->filling);
    batch_deinit(&sums->batch);
    tallied_stacks_deinit(&sums->stacks);
    table_deinit(&sums->index);
    free(tally->filling);
    free(sums);
}

#include "converter/import/tally.h"

#define VALUE_COUNT ((size_t)2)

static int64_t *find_values(struct tally *tally, const struct waiting_entry *waiting)
{
    struct profile *profile = tally->profile;
    const uint32_t *stack = tally->batch_frames.items + waiting->first_frame;
    const size_t size = waiting->depth * sizeof *stack;
    table_each_match (index, &tally->index, waiting->hash) {
        const struct sample *known = &profile->samples.items[index];
        if (known->labels == waiting->entry.labels && known->depth == waiting->depth &&
            tally->events.items[index] == waiting->entry.event &&
            memcmp(known->stack, stack, size) == 0)
            return &profile->values.items[VALUE_COUNT * index];
    }
    table_add(&tally->index, waiting->hash, profile->samples.count);
    vec_push(&profile->samples, (struct sample){arena_copy(&profile->arena, stack, size),
                                                waiting->depth, waiting->entry.labels});
    vec_push(&tally->events, waiting->entry.event);
    vec_append(&profile->values, (const int64_t[VALUE_COUNT]){0}, VALUE_COUNT);
    return &profile->values.items[profile->values.count - VALUE_COUNT];
}

static void prefetch_matches(const struct tally *tally)
{
    const struct profile *profile = tally->profile;
    uint32_t matches[TALLY_BATCH];
    size_t count = 0;
    for (size_t i = 0; i < tally->batch_size; i++) {
        table_each_match (index, &tally->index, tally->batch[i].hash) {
            __builtin_prefetch(&profile->samples.items[index]);
            __builtin_prefetch(&profile->values.items[VALUE_COUNT * index]);
            __builtin_prefetch(&tally->events.items[index]);
            matches[count++] = index;
            break;
        }
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(profile->samples.items[matches[i]].stack);
}

static void flush(struct tally *tally)
{
    prefetch_matches(tally);
    for (size_t i = 0; i < tally->batch_size; i++) {
        const struct tally_entry *entry = &tally->batch[i].entry;
        int64_t *values = find_values(tally, &tally->batch[i]);
        values[0] = value_add(values[0], (int64_t)MIN_OF(entry->count, INT64_MAX));
        values[1] = value_add(values[1], (int64_t)MIN_OF(entry->weight, INT64_MAX));
    }
    tally->batch_size = tally->batch_frames.count = 0;
}

void tally_add(struct tally *tally, struct tally_entry entry, const uint32_t *stack, size_t depth)
{
    const uint32_t hash =
        hash_bytes(stack, depth * sizeof *stack, (uint64_t)entry.event << 32 | entry.labels);
    table_prefetch(&tally->index, hash);
    tally->batch[tally->batch_size++] =
        (struct waiting_entry){entry, hash, (uint32_t)tally->batch_frames.count, (uint32_t)depth};
    vec_append(&tally->batch_frames, stack, depth);
    if (tally->batch_size == TALLY_BATCH)
        flush(tally);
}

void tally_finish(struct tally *tally)
{
    flush(tally);
    table_deinit(&tally->index);
}

void tally_deinit(struct tally *tally)
{
    vec_free(&tally->events);
    vec_free(&tally->batch_frames);
    table_deinit(&tally->index);
}

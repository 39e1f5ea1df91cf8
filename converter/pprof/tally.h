/*
 * Adds samples up by event, labels and stack. With a million stacks every look-up misses the cache,
 * so this goes a batch at a time, on a thread of its own while the next batch fills. Batches keep
 * their order, so the result does not depend on the thread.
 */
#pragma once

#include "lib/base/background.h"
#include "lib/profile/profile.h"

struct tally_entry {
    uint16_t event;
    label_set_id labels;
    uint64_t count, weight;
};

/* Zeroed but for `may_use_thread`, it is empty. */
struct stack_tally {
    bool may_use_thread;
    size_t bytes_in_use; /* As of the last batch that was finished. */
    struct tally_batch *filling;
    struct tally_sums *sums;
    struct background background;
};

void tally_add(struct stack_tally *tally, struct tally_entry entry, const uint32_t *stack,
               size_t depth);

/* Samples on their way to a profile. Their stacks hold frames until locations.c replaces those. */
struct tallied_stacks {
    VEC(struct pprof_sample) samples;
    VEC(int64_t) values;  /* A count and a weight for each, until sample_types.c spreads them. */
    VEC(uint16_t) events; /* The index of each one's. */
    struct arena arena;
};

/* Hands over the sums. */
struct tallied_stacks tally_finish(struct stack_tally *tally);
void tallied_stacks_deinit(struct tallied_stacks *stacks);

void tally_deinit(struct stack_tally *tally);

/*
 * Adds samples up by event, labels and stack, straight into the profile's arrays, where each has a
 * count and a weight until assemble.c has run. With a million stacks every look-up misses the
 * cache, so samples wait in a small batch while their memory is fetched.
 */
#pragma once

#include "lib/profile/profile.h"

#define TALLY_BATCH 32

struct tally_entry {
    uint16_t event;
    label_set_id labels;
    uint64_t count, weight;
};

struct waiting_entry {
    struct tally_entry entry;
    uint32_t hash, first_frame, depth;
};

/* Zeroed but for `profile`, it is empty. */
struct tally {
    struct profile *profile;
    VEC(uint16_t) events; /* Of each of the profile's samples. */
    struct table index;
    struct waiting_entry batch[TALLY_BATCH];
    size_t batch_size;
    VEC(uint32_t) batch_frames;
};

void tally_add(struct tally *tally, struct tally_entry entry, const uint32_t *stack, size_t depth);

/* Completes the profile's samples. Nothing is added afterwards. */
void tally_finish(struct tally *tally);

void tally_deinit(struct tally *tally);

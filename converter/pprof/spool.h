/*
 * A recording's samples one by one, set aside until their frames have names.
 *
 * They go to a scratch file, so memory does not follow their number. The profile that is built
 * meanwhile is a digest: it has every frame and every set of labels, which is what naming and the
 * filters go by, and enough of the samples to tell the shares.
 */
#pragma once

#include "converter/pprof/tally.h"
#include "converter/replay/stream.h"

struct spooled_sample {
    uint64_t time, count, weight;
    label_set_id labels;
    uint32_t cpu, depth;
    uint16_t event; /* A recorded event's index. */
    bool has_time, has_cpu;
};

struct sample_spool;

struct sample_spool *spool_create(void);
void spool_destroy(struct sample_spool *spool);
DEFINE_AUTO(struct sample_spool *, spool_destroy)

/* Returns whether the digest takes the sample, and then `entry` is what it stands for there. */
bool spool_add(struct sample_spool *spool, const struct stream_sample *sample,
               struct tally_entry *entry);

/* After the last sample. It takes over the locations, which are by frame. */
void spool_finish(struct sample_spool *spool, location_id *locations);

/* The stack is leaf first. The caller may change it, and it lasts until the next call. */
bool spool_next(struct sample_spool *spool, struct spooled_sample *sample, location_id **stack);
void spool_rewind(struct sample_spool *spool);

/* Hands over the first failure to write or to read, which ended the samples early. */
MUST_CHECK struct error *spool_check(struct sample_spool *spool);

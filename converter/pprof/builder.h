/*
 * Sums a stream of samples into a profile.
 *
 * While the stream runs, labels.c interns each sample's labels and tally.c adds up equal stacks of
 * frames. At the end, sample_types.c chooses the profile's columns and locations.c turns frames
 * into locations. Only then does the profile get its samples, so it is valid all along.
 */
#pragma once

#include "converter/pprof/labels.h"
#include "converter/pprof/spool.h"
#include "lib/base/budget.h"

struct pprof_options {
    unsigned labels; /* Bits of enum label_choice. */
    bool uses_perf_to_profile_names;
    struct memory_budget budget;
    struct sample_spool *spool; /* Unless NULL, it gets the samples, and the profile is a digest. */
};

struct pprof_builder;

struct pprof_builder *pprof_builder_create(struct pprof_options options, unsigned jobs);
void pprof_builder_destroy(struct pprof_builder *builder);
DEFINE_AUTO(struct pprof_builder *, pprof_builder_destroy)

struct sample_consumer pprof_builder_consumer(struct pprof_builder *builder);
/* Once, after the stream has run. */
MUST_CHECK struct error *pprof_builder_finish(struct pprof_builder *builder,
                                              struct sample_stream *stream,
                                              const struct replay_account *account,
                                              struct profile **profile);

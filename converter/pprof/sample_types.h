/*
 * The profile's sample types: a count and a weight for each event that has samples, and after them
 * any that are made from those. perfport-profile(5) lists them.
 */
#pragma once

#include "converter/pprof/builder.h"
#include "converter/pprof/tally.h"
#include "converter/replay/account.h"

/* Sets the profile's types and period, and gives each of the stacks a value for every type. */
MUST_CHECK struct error *sample_types_choose(struct profile *profile,
                                             const struct replay_account *account,
                                             const struct pprof_options *options,
                                             struct tallied_stacks *stacks);

/* What an event's samples give to one sample type. */
enum event_share {
    SHARE_NOTHING,
    SHARE_COUNT,
    SHARE_WEIGHT,
};

/* By position among the account's events. The caller frees it. */
enum event_share *sample_types_shares(const struct replay_account *account, size_t column);

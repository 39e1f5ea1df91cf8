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

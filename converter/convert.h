/*
 * A recording becomes a profile.
 *
 * replay/ turns records into a stream of samples, with stacks/ working out each one's frames, and
 * pprof/ sums that stream. The rest of this folder reads profiles: report/, diff/ and info/ are
 * views of them, and formats/ lists the ways to write a view.
 */
#pragma once

#include "converter/pprof/builder.h"

struct convert_options {
    struct replay_options replay;
    struct pprof_options pprof;
};

/* An empty result is not an error. `account` starts zeroed, and is the caller's to deinit. */
MUST_CHECK struct error *convert(struct recording *recording, const struct convert_options *options,
                                 struct profile **profile, struct replay_account *account);

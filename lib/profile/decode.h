/* Reading anyone's profile. */
#pragma once

#include "lib/base/budget.h"
#include "lib/base/source.h"
#include "lib/profile/profile.h"

/* Whether bytes that start so could be a profile, once any compression is off. */
bool profile_starts_plausibly(struct cursor start);

/* Streams the source to its end. The profile's elements keep their order but are renumbered. */
MUST_CHECK struct error *profile_decode(struct source *source, struct memory_budget budget,
                                        unsigned jobs, struct profile **profile);

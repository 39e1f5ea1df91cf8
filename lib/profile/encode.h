/* Writing a profile. */
#pragma once

#include "lib/base/budget.h"
#include "lib/base/output.h"
#include "lib/profile/profile.h"

/*
 * One gzip member, whose bytes do not depend on `jobs`. The caller commits the output. A profile
 * that profile_decode would refuse under the same budget is an ERROR_LIMIT.
 */
MUST_CHECK struct error *profile_encode(const struct profile *profile, struct memory_budget budget,
                                        unsigned jobs, struct output *output);

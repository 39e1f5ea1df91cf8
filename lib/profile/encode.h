/* Writing a profile. */
#pragma once

#include "lib/base/output.h"
#include "lib/profile/profile.h"

/* One gzip member, whose bytes do not depend on `jobs`. The caller commits the output. */
void profile_encode(const struct profile *profile, unsigned jobs, struct output *output);

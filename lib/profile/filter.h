/* Dropping samples by their labels. */
#pragma once

#include "lib/profile/profile.h"

typedef bool label_test(void *context, const struct profile *profile, struct label_set labels);

/* The test is asked once for each distinct set of labels. */
void profile_keep_samples(struct profile *profile, label_test *passes, void *context);

/* Dropping samples. */
#pragma once

#include "lib/profile/profile.h"

typedef bool label_test(void *context, const struct profile *profile, struct label_set labels);

/* The test is asked once for each distinct set of labels. */
void profile_keep_samples(struct profile *profile, label_test *passes, void *context);

/* The test is asked once for each sample, and may shorten its stack. */
typedef bool sample_test(void *context, struct pprof_sample *sample);
void profile_keep_samples_if(struct profile *profile, sample_test *passes, void *context);

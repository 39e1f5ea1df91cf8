#include "lib/profile/filter.h"

void profile_keep_samples_if(struct profile *profile, sample_test *passes, void *context)
{
    const size_t width = profile->sample_types.count;
    size_t kept = 0;
    vec_each (sample, &profile->samples) {
        if (!passes(context, sample))
            continue;
        memmove(profile->values.items + kept * width, profile_values(profile, sample),
                width * sizeof(int64_t));
        profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
    profile->values.count = kept * width;
    profile_forget_indexes(profile);
}

static bool has_kept_labels(void *is_kept, struct pprof_sample *sample)
{
    return ((const bool *)is_kept)[sample->labels];
}

void profile_keep_samples(struct profile *profile, label_test *passes, void *context)
{
    AUTO_FREE bool *is_kept = xcalloc(profile->label_sets.count + 1, sizeof *is_kept);
    for (label_set_id id = 0; id <= profile->label_sets.count; id++)
        is_kept[id] = passes(context, profile, profile_labels(profile, id));
    profile_keep_samples_if(profile, has_kept_labels, is_kept);
}

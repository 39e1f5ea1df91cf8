#include "lib/profile/filter.h"

void profile_keep_samples(struct profile *profile, label_test *passes, void *context)
{
    AUTO_FREE bool *is_kept = xcalloc(profile->label_sets.count + 1, sizeof *is_kept);
    for (label_set_id id = 0; id <= profile->label_sets.count; id++)
        is_kept[id] = passes(context, profile, profile_labels(profile, id));
    const size_t width = profile->sample_types.count;
    size_t kept = 0;
    vec_each (sample, &profile->samples) {
        if (!is_kept[sample->labels])
            continue;
        memmove(profile->values.items + kept * width, profile_values(profile, sample),
                width * sizeof(int64_t));
        profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
    profile->values.count = kept * width;
    profile_forget_indexes(profile);
}

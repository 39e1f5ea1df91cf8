/* In a stack that has Java frames, those stand for its frames of generated code. */
#pragma once

#include "lib/profile/profile.h"

struct stand_ins {
    const struct profile *profile;
    uint8_t *roles; /* By mapping ID. NULL if the profile has no Java frames. */
};

struct stand_ins stand_ins_of(const struct profile *profile);
void stand_ins_deinit(struct stand_ins *stand_ins);

bool stand_ins_are_in(const struct stand_ins *stand_ins, const struct pprof_sample *sample);
/* Only for a location in a sample that has them. */
bool stand_ins_cover(const struct stand_ins *stand_ins, location_id id);

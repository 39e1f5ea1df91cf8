/* Which frames to show of a stack that has both an interpreter's and its script's. */
#pragma once

#include "lib/profile/stand_ins.h"

enum frame_choice {
    FRAMES_SCRIPT, /* The interpreter's own are folded into the script frame that called them. */
    FRAMES_NATIVE,
    FRAMES_ALL,
};
#define FRAME_CHOICES "script|native|all"

/* A stack without script frames stays as it is. */
void frame_choice_apply(enum frame_choice choice, struct profile *profile);

/* The same for stacks that the profile does not hold. A zeroed one drops nothing. */
struct frame_chooser {
    enum frame_choice choice;
    const struct profile *profile;
    uint8_t *roles; /* By mapping. */
    struct stand_ins stand_ins;
};

struct frame_chooser frame_chooser_of(enum frame_choice choice, const struct profile *profile);
void frame_chooser_apply(const struct frame_chooser *chooser, struct pprof_sample *sample);
void frame_chooser_deinit(struct frame_chooser *chooser);

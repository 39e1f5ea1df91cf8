/* Which frames to show of a stack that has both an interpreter's and its script's. */
#pragma once

#include "lib/profile/profile.h"

enum frame_choice {
    FRAMES_SCRIPT, /* The interpreter's own are folded into the script frame that called them. */
    FRAMES_NATIVE,
    FRAMES_ALL,
};
#define FRAME_CHOICES "script|native|all"

/* A stack without script frames stays as it is. */
void frame_choice_apply(enum frame_choice choice, struct profile *profile);

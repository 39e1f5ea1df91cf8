/*
 * Every wait ends in the kernel's scheduler, which tells a reader nothing. This replaces all that
 * is below the user's own function with one frame, such as "load_rows [waits in read]". A thread
 * that only ever waited for work gets "[idle in ...]", so that views can put it last.
 */
#pragma once

#include "lib/profile/profile.h"

/* The profile has its names. One without waits stays as it is. */
void wait_frames_fold(struct profile *profile);

bool wait_frame_is_idle(const char *name);

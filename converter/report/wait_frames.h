/*
 * Every wait ends in the kernel's scheduler, which tells a reader nothing. This replaces all that
 * is below the user's own function with one frame, such as "load_rows [waits in read]". A thread
 * that only ever waited for work gets "[idle in ...]", so that views can put it last.
 */
#pragma once

#include "lib/profile/profile.h"

/* How much of its time an idle thread spends waiting for work. */
#define IDLE_SHARE 0.9

/* The profile has its names. One without waits stays as it is. Offsets tell unnamed functions
 * apart, but only within one build. */
void wait_frames_fold(struct profile *profile, bool shows_offsets);

bool wait_frame_is_idle(const char *name);

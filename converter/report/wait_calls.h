/* Reads a wait's stack as a person would: whose function waited, and in which call. */
#pragma once

#include "lib/profile/profile.h"

/* What a thread with nothing to do may sit in. */
enum parking {
    PARKING_NONE,     /* A lock, a read, a sleep, or anything unknown. */
    PARKING_FOR_WORK, /* A condition, a semaphore, a signal or another thread's end. */
    PARKING_FOR_NETWORK,
};

struct wait_call {
    /* Of the user's frame in the stack. Without one, of the first frame above the C library. */
    uint32_t depth;
    bool has_owner;
    struct pprof_line owner; /* Its function is 0 if that frame has no name. */
    const char *call; /* The outermost function below it, or "". It lasts as long as the profile. */
    enum parking parking;
};

struct wait_call wait_call_of(const struct profile *profile, const struct pprof_sample *sample);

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
    uint32_t depth;          /* Of the user's frame in the stack; the stack's own if it has none. */
    struct pprof_line owner; /* Its function is 0 if that frame has no name. */
    const char *call;        /* The outermost function below it, or "". It is the profile's. */
    enum parking parking;
};

struct wait_call wait_call_of(const struct profile *profile, const struct pprof_sample *sample);

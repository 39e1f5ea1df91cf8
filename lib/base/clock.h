/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NANOS_PER_MILLI UINT64_C(1000000)
#define NANOS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t clock_nanos_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NANOS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_nanos(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return clock_nanos_of(now);
}

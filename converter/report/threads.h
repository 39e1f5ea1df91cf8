/* The threads of a profile with waits, and how each one's time splits. */
#pragma once

#include "lib/profile/profile.h"

enum time_kind {
    TIME_RUNNING,
    TIME_SLEEPING,
    TIME_IO,
    TIME_RUNNABLE,
    TIME_OTHER_WAIT, /* The recording does not say which. */
    TIME_KIND_COUNT,
};

struct thread_time {
    const char *name; /* The profile's; "" if unknown. */
    int64_t pid, tid; /* 0 if unknown. Without a thread's own, its name tells it apart. */
    double nanos[TIME_KIND_COUNT], wall;
};

struct thread_times {
    VEC(struct thread_time) list;
    uint32_t *of_labels; /* A position in the list, by label set ID. */
    size_t off_cpu;      /* That sample type's position, or SIZE_MAX. Then the rest is empty. */
};

struct thread_times thread_times_of(const struct profile *profile);
void thread_times_deinit(struct thread_times *threads);

enum time_kind time_kind_of_wait(const struct profile *profile, label_set_id labels);

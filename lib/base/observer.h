/* How code that may not print tells the user something along the way. NULL hears nothing. */
#pragma once

#include <stdint.h>

#include "lib/base/memory.h"

enum notice_level {
    NOTICE_WARNING, /* The result is incomplete or doubtful. */
    NOTICE_INFO,    /* Worth a line unless -q was given. */
    NOTICE_DETAIL,  /* For -v. */
};

/* Both callbacks may be called from any thread. */
struct observer {
    void (*notice)(void *context, enum notice_level level, const char *message);
    void (*progress)(void *context, const char *activity, uint64_t done, uint64_t total);
    void *context;
};

void observer_tell(const struct observer *observer, enum notice_level level, const char *format,
                   ...) PRINTF_LIKE(3);

/* `total` is 0 when unknown; `done` then counts bytes. Costs a clock read. */
void observer_progress(const struct observer *observer, const char *activity, uint64_t done,
                       uint64_t total);

/* A thread's state and stack as /proc shows them, which neither stops the thread nor wakes it. */
#pragma once

#include "record/events/sample.h"
#include "record/host/platform.h"

enum thread_look {
    LOOK_NOT_WAITING, /* It runs or wants to, has ended, or is the kernel's own. */
    LOOK_FORBIDDEN,   /* It waits, but we may not see where. */
    LOOK_HAS_STACK,
};

/* Zeroed, it is ready, and can be used again and again. */
struct blocked_thread {
    struct live_sample sample; /* It points to the copies below. */
    enum wait_state state;
    uint64_t registers[2];
    byte_buffer stack;
};

/* The thread may move meanwhile. Only its switches can tell that it has not. */
enum thread_look blocked_thread_read(struct blocked_thread *blocked,
                                     const struct host_platform *platform, struct sample_id origin,
                                     size_t stack_bytes);
void blocked_thread_deinit(struct blocked_thread *blocked);

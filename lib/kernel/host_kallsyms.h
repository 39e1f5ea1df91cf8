/* The running kernel's symbols. It takes some 50 ms to list them, so that can start early. */
#pragma once

#include <stdatomic.h>

#include "lib/base/background.h"
#include "lib/kernel/kallsyms.h"

#define HOST_KALLSYMS "/proc/kallsyms"

/* A zeroed one has not started. It must not move once it has. */
struct host_kallsyms {
    bool has_started;
    atomic_bool is_loading;
    struct background background;
    struct kallsyms *kallsyms;
    struct error *error;
};

/* Starts to load them on another thread, if one can be had. */
void host_kallsyms_start(struct host_kallsyms *host);

/* Loads them, or waits for that. Afterwards either `kallsyms` or `error` is set. */
void host_kallsyms_finish(struct host_kallsyms *host);

void host_kallsyms_deinit(struct host_kallsyms *host);

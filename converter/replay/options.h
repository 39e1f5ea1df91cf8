/* How a recording is replayed. */
#pragma once

#include "converter/replay/filter.h"
#include "lib/base/budget.h"
#include "lib/base/observer.h"
#include "lib/finder/finder.h"

struct replay_options {
    struct finder *finder;        /* For the binaries that unwinding needs; may be NULL. */
    const text_list *search_path; /* What the user gave, for JIT maps; may be NULL. */
    struct sample_filter filter;
    bool names_host_kernel; /* If the running kernel is the recorded one. */
    unsigned jobs;
    struct memory_budget budget;
    const struct observer *observer;
};

/* From the kernel's bare error number to the cause and its remedy. These only reason. */
#pragma once

#include "lib/base/error.h"
#include "record/host/access.h"

/* What a perf event was to watch. */
enum event_reach {
    REACH_OWN_PROCESS,
    REACH_OTHER_PROCESS,
    REACH_WHOLE_CPU,
};

NEVER_NULL struct error *refusal_of_event(const struct host_access *access, enum event_reach reach,
                                          int code);
NEVER_NULL struct error *refusal_of_bpf(const struct host_access *access, int code);
NEVER_NULL struct error *refusal_of_descriptors(void);
NEVER_NULL struct error *refusal_of_filtered_bpf(void);
NEVER_NULL struct error *refusal_of_lockdown(const char *what);
NEVER_NULL struct error *refusal_of_cgroup(int code);
NEVER_NULL struct error *refusal_of_unwinding(const char *machine);
NEVER_NULL struct error *refusal_of_ring(const struct host_access *access, int code);

/* Why events that were allowed may not sample the kernel. */
NEVER_NULL struct error *refusal_of_kernel_samples(const struct host_access *access);

/* NULL if the kernel allows the rate. */
MUST_CHECK struct error *refusal_of_rate(const struct host_access *access, uint32_t frequency);

/* NULL if /proc can tell about other processes. */
MUST_CHECK struct error *refusal_of_proc(const struct host_access *access);

NEVER_NULL struct error *refusal_of_missing_pid(const struct host_access *access, uint32_t pid);

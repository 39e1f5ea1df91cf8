/*
 * Which build a binary was. Its mapping may say. Failing that, perf lists an ID for each path, read
 * when the recording ended; and failing that, the file may still be here.
 */
#pragma once

#include "converter/replay/binaries.h"
#include "lib/perfdata/facts.h"

/* Zeroed but for its first four fields, it is ready. */
struct id_resolver {
    struct recorded_binaries *binaries;
    const struct recording_facts *facts;
    uint64_t created, written;    /* When the recording was, or 0. */
    uint64_t duration, last_time; /* So far. The time is on the samples' clock. */

    struct map listed_by_path;
    size_t listed_count;
    const char *listed_kernel;
    const char *mapped_kernel; /* The ID in the kernel's mapping, where current perf puts it. */
};

/* The answer can improve as more of the recording is read. It lasts as long as the binary. */
struct binary_id identify(struct id_resolver *resolver, struct recorded_binary *binary);

/* Whether the file at the binary's path here is shown to be the one that was mapped. */
bool identify_is_local(struct id_resolver *resolver, struct recorded_binary *binary);

/* The kernel's, even if it was never mapped; or NULL. */
const char *identify_kernel(struct id_resolver *resolver);

/* Whether the recording was made here. */
bool identify_is_this_machine(struct id_resolver *resolver);
void id_resolver_deinit(struct id_resolver *resolver);

/*
 * Learning a process's mappings from /proc, when the kernel has not told us of them.
 *
 * /proc shows the present, while the tracker is at the time of some earlier sample. A mapping that
 * /proc shows was there at that time only if no change to it has been reported since, and none can
 * have been dropped. Across a gap, nothing is sure but the binaries that cannot be unloaded.
 * Whatever is not sure is recorded as missed, and its frames stay unnamed.
 */
#pragma once

#include "record/tasks/tracker.h"

/* For a process that is new to us, or whose `gaps` are no longer the tracker's. */
void resync_process(struct tracker *tracker, struct process *process, bool is_new);

/* Putting the events on a target that is already running, and learning what it holds. */
#pragma once

#include "record/events/capture.h"
#include "record/host/proc.h"
#include "record/tasks/tracker.h"

/* For TARGET_PROCESSES, appends to `processes` those whose end is the target's. */
MUST_CHECK struct error *target_attach(const struct record_target *target, struct capture *capture,
                                       struct tracker *tracker, id_list *processes);

/* Drops the processes that have ended, from the end of the list. True once none is left. */
bool target_has_ended(const struct tracker *tracker, id_list *processes);

/*
 * Where perf events follow cgroups: v1's perf_event hierarchy if there is one, and else v2; or
 * NULL. The caller frees it.
 */
char *target_cgroup_mount_point(void);

/* Putting the events on a target that is already running, and learning what it holds. */
#pragma once

#include "record/children.h"
#include "record/events/capture.h"
#include "record/host/proc.h"
#include "record/tasks/tracker.h"

/* What -p has attached to. A zeroed one is empty. */
struct attached_processes {
    id_list running;             /* Of those that were named. The recording ends with the last. */
    struct child_watch left_out; /* Their descendants, unless those are recorded too. */
};

/* `processes` is filled in for TARGET_PROCESSES alone. */
MUST_CHECK struct error *target_attach(const struct record_options *options,
                                       struct capture *capture, struct tracker *tracker,
                                       struct attached_processes *processes);
void attached_processes_deinit(struct attached_processes *processes);

/* Drops the processes that have ended, from the end of the list. True once none is left. */
bool target_has_ended(const struct tracker *tracker, id_list *processes);

/*
 * Where perf events follow cgroups: v1's perf_event hierarchy if there is one, and else v2; or
 * NULL. The caller frees it.
 */
char *target_cgroup_mount_point(void);

/* What /proc says of a process that was running before we were told of it. */
#pragma once

#include "lib/perfdata/change.h"
#include "lib/space/tasks.h"

/*
 * Tells it as the changes that would have made the process, all at `time`: an exec, the names of
 * its threads, and its mappings. A process that is gone gives none. False if it is there, but
 * hides its mappings from us.
 */
bool snapshot_process(uint32_t pid, uint64_t time, change_visitor *visit, void *context);

/* Parses a line of /proc/PID/maps. `*path` points into it. */
bool snapshot_parse_mapping(const char *line, struct memory_mapping *mapping, const char **path);

/* Where frames can be on the stack that holds `sp`. Empty if that cannot be told. */
struct address_range snapshot_stack(uint32_t pid, uint32_t tid, uint64_t sp);

/* Our own container, if a cgroup namespace hides its name from cgroup paths; or NULL. */
char *snapshot_own_container(void);

/* The container that the process is in, or NULL. The caller frees it. False if it is gone. */
bool snapshot_container(uint32_t pid, const char *own_container, char **container);

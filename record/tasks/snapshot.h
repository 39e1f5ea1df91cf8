/* What /proc says of a process that was running before we were told of it. */
#pragma once

#include "lib/perfdata/change.h"
#include "lib/space/tasks.h"

/* A process as the changes that would have made it. They have no times. */
struct process_snapshot {
    const char *program;              /* The path of its executable, or "". */
    VEC(struct task_change) mappings; /* The executable ones. */
    VEC(struct task_change) names;    /* Its leader's first. */
    bool exists;
    bool is_hidden; /* It is there, but we may not read its mappings. */
    struct string_pool texts;
};

/* Without the names. Empty for a process that is gone, and for 0. */
struct process_snapshot snapshot_process(uint32_t pid);
void snapshot_add_names(struct process_snapshot *snapshot, uint32_t pid);
/* For a snapshot that turned out to be of a later program. */
void snapshot_forget_program(struct process_snapshot *snapshot);
void process_snapshot_deinit(struct process_snapshot *snapshot);

/* The caller frees it. NULL if the thread is gone. */
char *snapshot_thread_name(uint32_t pid, uint32_t tid);

/* Where frames can be on the stack that holds `sp`. Empty if that cannot be told. */
struct address_range snapshot_stack(uint32_t pid, uint32_t tid, uint64_t sp);

/* Our own container, if a cgroup namespace hides its name from cgroup paths; or NULL. */
char *snapshot_own_container(void);

/* The container that the process is in, or NULL. The caller frees it. False if it is gone. */
bool snapshot_container(uint32_t pid, const char *own_container, char **container);

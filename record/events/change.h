/* Something that happened to a task or its address space, as the kernel or /proc tells it. */
#pragma once

#include "record/events/sample.h"

/* A GNU build ID, as perf's records hold one. `size` is 0 if there is none. */
struct short_build_id {
    uint8_t bytes[PERFDATA_BUILD_ID_SIZE];
    uint8_t size;
};

/* Executable memory. Its file is known by build ID, or else by device and inode. */
struct live_mapping {
    uint64_t start, end, file_offset;
    struct short_build_id build_id;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
};

enum change_kind {
    CHANGE_MAP,
    CHANGE_NAME,
    CHANGE_EXEC,
    CHANGE_FORK,
    CHANGE_EXIT,
    CHANGE_GAP, /* The kernel dropped some changes. */
};

struct task_change {
    enum change_kind kind;
    struct sample_id origin;         /* The task that changed; for a fork, the new one. */
    uint32_t parent_pid, parent_tid; /* For a fork or an exit. */
    const char *text;                /* The mapped path or the task's name; else "". */
    struct live_mapping mapping;
};

/* The change lasts only for the call. */
typedef void change_visitor(void *context, const struct task_change *change);

/* False for a record that is no change, or is too short. */
bool change_decode(const struct raw_record *record, struct task_change *change);

/* The ID that `hex` spells, or none if that is NULL or too long. */
struct short_build_id short_build_id_of(const char *hex);

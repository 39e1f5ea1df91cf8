/*
 * Something that happened to a task or its address space: perf's MMAP, MMAP2, COMM, FORK and EXIT
 * records. The recorder gets them from the kernel and from /proc, and the converter from a file.
 */
#pragma once

#include "lib/perfdata/record.h"

/* Who, when and where. perf puts it at the end of every record. */
struct sample_id {
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu;
};

/* Which file it was. All zero if unknown; the generation may be unknown by itself. */
struct file_identity {
    uint32_t major, minor;
    uint64_t inode, generation;
};

/* As mmap(2) numbers them on every architecture. */
enum {
    PROTECTION_READ = 1,
    PROTECTION_WRITE = 2,
    PROTECTION_EXECUTE = 4,
};

/* A record knows the file by its build ID, or else by device and inode. */
struct memory_mapping {
    uint64_t start, end, file_offset;
    struct recorded_build_id build_id;
    struct file_identity identity;
    uint32_t protection, flags;
    bool is_injected; /* perf inject --jit wrote the file afterwards, from a jitdump. */
};

enum change_kind {
    CHANGE_MAP,
    CHANGE_NAME,
    CHANGE_EXEC,
    CHANGE_FORK,
    CHANGE_EXIT,
};

struct task_change {
    enum change_kind kind;
    struct sample_id origin;         /* The task that changed; for a fork, the new one. */
    uint32_t parent_pid, parent_tid; /* For a fork or an exit. */
    const char *text;                /* The mapped path or the task's name; else "". */
    struct memory_mapping mapping;
};

/* The change lasts only for the call. */
typedef void change_visitor(void *context, const struct task_change *change);

bool record_is_change(const struct perf_record *record);
/* False if the record is too short. The text points into the record, and the CPU is left at 0. */
bool change_parse(const struct perf_record *record, struct task_change *change);

/* One record of a recording, and the fields of those that describe tasks and code. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/perfdata/format.h"
#include "lib/perfdata/notes.h"

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct cursor body; /* After the header. */
    uint64_t time;      /* 0 if it has none. */
    /* NULL for a sample whose ID no event has, and for perf's own records. */
    const struct recorded_event *event;
};

static inline enum cpu_mode record_mode(const struct perf_record *record)
{
    return (enum cpu_mode)(record->misc & MISC_MODE_MASK);
}

/* Lower-case hex, empty if there is none. */
struct recorded_build_id {
    char hex[2 * PERFDATA_BUILD_ID_SIZE + 1];
};

/* `size` is 0 when perf did not note it, and padded a short ID with zeros. */
struct recorded_build_id recorded_build_id_from(const uint8_t *bytes, size_t size);

/* Which file it was. All zero if unknown; the generation may be unknown by itself. */
struct file_identity {
    uint32_t major, minor;
    uint64_t inode, generation;
};

struct mapping_record {
    uint32_t pid, tid;
    uint64_t start, end, file_offset;
    struct text_span path;
    struct file_identity identity;
    struct recorded_build_id build_id;
    bool is_code;
};

struct name_record {
    uint32_t pid, tid;
    struct text_span name;
};

/* A fork or an exit. */
struct task_record {
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* Code that the kernel made or took away, such as a BPF program. */
struct kernel_symbol_record {
    uint64_t start, end;
    bool is_removed;
    struct text_span name;
};

/* Each of these is false if the record is too short. Text points into the record. */
bool record_parse_mapping(const struct perf_record *record, struct mapping_record *mapping);
bool record_parse_name(const struct perf_record *record, struct name_record *name);
bool record_parse_task(const struct perf_record *record, struct task_record *task);
bool record_parse_kernel_symbol(const struct perf_record *record,
                                struct kernel_symbol_record *symbol);

/* Also false for a record that is no note. */
bool record_parse_note(const struct perf_record *record, struct recorder_note *note);

/* One record of a recording, and the fields of the simple ones. */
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

/* It stops at the end of memory, since both numbers come from input. */
static inline uint64_t end_of_range(uint64_t start, uint64_t size)
{
    return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}

/* Lower-case hex, empty if there is none. */
struct recorded_build_id {
    char hex[2 * PERFDATA_BUILD_ID_SIZE + 1];
};

/* `size` is 0 when perf did not note it, and padded a short ID with zeros. */
struct recorded_build_id recorded_build_id_from(const uint8_t *bytes, size_t size);

/* Empty if `hex` is NULL, or too long for a record. */
struct recorded_build_id recorded_build_id_of(const char *hex);
/* Fills the bytes, with zeros after a short ID, and returns the ID's size. */
uint8_t recorded_build_id_bytes(const struct recorded_build_id *id,
                                uint8_t bytes[PERFDATA_BUILD_ID_SIZE]);

/* Code that the kernel made or took away, such as a BPF program. */
struct kernel_symbol_record {
    uint64_t start, end;
    bool is_removed;
    struct text_span name;
};

/* False if the record is too short. Text points into the record. */
bool record_parse_kernel_symbol(const struct perf_record *record,
                                struct kernel_symbol_record *symbol);

/* Also false for a record that is no note. */
bool record_parse_note(const struct perf_record *record, struct recorder_note *note);

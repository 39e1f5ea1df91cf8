/* What a recording says about itself: in feature sections, in a pipe's header records, in notes. */
#pragma once

#include "lib/base/pool.h"
#include "lib/perfdata/events.h"
#include "lib/perfdata/simpleperf.h"

/* An entry of perf's table of build IDs. */
struct listed_build_id {
    string_id path; /* In `facts.paths`. */
    enum cpu_mode mode;
    struct recorded_build_id id;
};

/* A zeroed one knows nothing: its strings are NULL. They are valid UTF-8. */
struct recording_facts {
    struct recorded_events events;
    char *hostname, *kernel_release, *architecture, *perf_version, *command;
    /* Only `perfport record` sets these. */
    char *recorder, *unwind_mode, *backend, *script_names;
    uint64_t waits_start; /* When our recorder began to count waits, or 0. */
    uint64_t stack_size;

    struct simpleperf_facts simpleperf;

    VEC(struct listed_build_id) build_ids;
    struct string_pool paths;

    /* One moment on both clocks, if `wall_clock` is not 0. */
    uint64_t wall_clock, wall_clock_sample_time;
};

bool facts_wants_feature(uint64_t feature);

/* Damage in a section loses that section's facts and no more. */
void facts_read_feature(struct recording_facts *facts, uint64_t feature, struct cursor section);

/* False for the records that a recording has many of, which facts_read_record would ignore. */
static inline bool facts_may_be_in(const struct perf_record *record)
{
    if (record->type < RECORD_HEADER_ATTR || record->type == RECORD_FINISHED_ROUND)
        return false;
    struct recorder_note note;
    return !record_parse_note(record, &note) || note.kind == NOTE_FACT;
}

/* Learns from one of perf's own records, if it has anything to tell. */
MUST_CHECK struct error *facts_read_record(struct recording_facts *facts,
                                           const struct perf_record *record);

void facts_deinit(struct recording_facts *facts);

/* Nanoseconds since 1970 for a sample's time, or 0 if the recording does not tell. */
uint64_t facts_date_of(const struct recording_facts *facts, uint64_t time);

/* The events that a recording sampled, and telling which one a record belongs to. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"
#include "lib/perfdata/record.h"

/* How an event's samples tell of time that a thread spent off the CPU. */
enum wait_form {
    WAIT_NONE,
    WAIT_ENDED,        /* The period is its length in nanoseconds: perf record --off-cpu. */
    WAIT_ENDED_IN_RAW, /* The same from current perf, with all but the time inside the raw data. */
    WAIT_RECORDED,     /* As WAIT_ENDED, from perfport record --off-cpu: see notes.h. */
    WAIT_BEGINS,       /* It lasts until the thread next runs: simpleperf's --trace-offcpu. */
};

struct recorded_event {
    size_t index;
    char *name; /* perf's own if the recording has it, else made from the type and config. */
    uint32_t type;
    uint64_t config;
    uint64_t period_or_frequency;
    uint64_t sample_type, read_format, branch_sample_type;
    uint64_t user_register_mask, interrupt_register_mask;
    uint32_t stack_copy_size;
    uint16_t most_frames; /* 0 for the kernel's default. */
    int32_t clock;        /* Linux's number for the clock of its times, or -1 for perf's own. */
    enum wait_form wait_form;
    bool is_frequency, is_precise, is_inherited, has_sample_id_all, asks_for_build_ids;
};

/* A zeroed one is empty. Events never move. */
struct recorded_events {
    VEC(struct recorded_event *) list;
    struct map by_id;
    /* Names that came before their events, as in a pipe from perf 4.14. */
    VEC(struct early_name) early_names;
};

struct early_name {
    size_t index;
    char *name;
};

/* An attribute of any size, and the 64-bit IDs that its records carry. */
MUST_CHECK struct error *events_add(struct recorded_events *events, struct cursor attribute,
                                    struct cursor ids);
MUST_CHECK struct error *events_add_id(struct recorded_events *events, uint64_t id,
                                       struct recorded_event *event);

/* Names the event with this ID or, if there is none, the one at this position. */
void events_name(struct recorded_events *events, uint64_t id, size_t index, struct text_span name);

/* A name can show that the event is one of waits. */
void event_rename(struct recorded_event *event, struct text_span name);

/* Sets the record's event and time. */
void events_identify(const struct recorded_events *events, struct perf_record *record);

/* For a reader with events of its own. Sets all but the event's index and name. */
void event_parse_attribute(struct cursor fields, struct recorded_event *event);
/* A kernel record's time, given its event's `sample_type`; 0 if it has none. */
uint64_t record_time(const struct perf_record *record, uint64_t layout);
/* The thread that was running when the kernel wrote a record other than a sample, or 0. */
uint32_t record_thread(const struct perf_record *record);

bool events_have_waits(const struct recorded_events *events);
/* Whether perf may have put sums of waits at the very end, after their tasks' exits. */
bool events_have_late_waits(const struct recorded_events *events);

/* Whether its weights are nanoseconds of CPU time. */
bool event_is_clock(const struct recorded_event *event);

void events_deinit(struct recorded_events *events);

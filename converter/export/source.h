/*
 * The samples of any input, named and filtered, one at a time.
 *
 * A recording's come from its spool (converter/pprof/spool.h), and a profile's are its stacks.
 * Every format in writers.h reads them here. tracks.h lays them out in time for the formats that
 * draw threads, and script_text.h has the lines of those that are perf's text.
 */
#pragma once

#include "converter/pprof/spool.h"
#include "converter/report/frame_choice.h"
#include "converter/report/stack_filter.h"
#include "converter/report/threads.h"
#include "lib/base/output.h"
#include "lib/profile/measure.h"
#include "lib/space/code_kind.h"

/* What one set of labels says. Numbers are 0, and texts "", where it does not. */
struct export_task {
    label_set_id labels;
    uint32_t pid, tid;
    const char *process_name, *thread_name, *container;
    enum time_kind wait_kind; /* If the sample is a wait. */
};

struct export_event {
    const char *name;        /* As perf has it. */
    const char *type, *unit; /* Of its samples' values. */
    int64_t period;          /* Or 0. */
    bool is_wait;
    bool is_shown, is_counted; /* The second: a value is the number of samples. */
};

struct export_sample {
    const struct export_task *task;
    const struct export_event *event;
    const location_id *stack; /* Leaf first. It lasts until the next sample. */
    uint32_t depth, cpu;
    uint64_t time;  /* On the recording's clock. A wait's is its start. */
    uint64_t count; /* Of the samples that this stands for, or 0 if unknown. */
    uint64_t value; /* At most INT64_MAX. */
    bool has_time, has_cpu;
};

/* The caller sets the first group, which is borrowed, and zeroes the rest. */
struct export_source {
    struct profile *profile; /* With its names. */
    const char *name;        /* The input's. */
    const char *version;     /* Ours. */
    uint64_t modified;       /* The input's date, in nanoseconds since 1970. */
    struct measure measure;
    bool keeps_all_events; /* Of a recording, and not only those behind the measure. */
    const struct frame_chooser *chooser;
    const struct stack_filter *filter;
    /* These three are NULL unless the input is a recording. */
    struct sample_spool *spool;
    const struct recording_facts *facts;
    const struct replay_account *account;

    uint64_t start, end;       /* The first and last times. Both are 0 without any. */
    uint64_t start_date;       /* Of `start`. If the input has no date, it ends at `modified`. */
    uint64_t given;            /* Samples, since the last rewind. */
    struct export_task *tasks; /* By label set. */
    bool *has_labels;          /* Likewise: whether its samples are wanted. */
    VEC(struct export_event) events;
    size_t off_cpu, position;
    VEC(location_id) stack;
};

MUST_CHECK struct error *export_open(struct export_source *source);
bool export_next(struct export_source *source, struct export_sample *sample);
void export_rewind(struct export_source *source);
/* Whether export_next stopped for a failure. A writer returns this. */
MUST_CHECK struct error *export_check(struct export_source *source);
void export_source_deinit(struct export_source *source);

/* The nanoseconds in one of these, or 0 if it is no unit of time. */
uint64_t export_unit_nanos(const char *unit);

/* The path of the location's mapping, or "". */
const char *export_path_of(const struct profile *profile, const struct pprof_location *location);

/* What became of a recording's samples, for messages and for a profile's metadata. */
#pragma once

#include "lib/perfdata/recording.h"
#include "lib/unwind/stop.h"

/* One event as the user knows it. A hybrid CPU records it once for each kind of core. */
struct event_total {
    char *name;
    uint64_t samples, weight, lost;
    uint64_t period; /* The usual weight of one sample. */
    bool is_clock;   /* Its weights are nanoseconds on a CPU. */
    bool is_wait;    /* They are nanoseconds off it. */
    bool is_wanted;  /* By the filter. */
};

/* Counts of samples are of those that the filter kept. A zeroed one is empty. */
struct replay_account {
    struct recording_status status;
    const char
        *architecture; /* As `uname -m` has it, or NULL. It lasts as long as the recording. */

    VEC(struct event_total) events; /* Every event but `dummy`, with or without samples. */
    VEC(size_t) total_of_event;     /* By a recorded event's index: its position in `events`. */
    uint64_t samples_seen, samples, lost, throttles;
    uint64_t first_time, last_time; /* 0 without times. */
    uint64_t unreadable_records;
    uint64_t contested_frames; /* Distinct ones, where several generated functions may have been. */
    bool is_event_unknown;     /* The filter's. */
    bool has_partial_mappings;
    uint64_t undated_waits; /* Left out, since the filter asks for a range of time. */

    uint64_t stacks, unwound;
    struct stop_totals stops; /* Commonest first. */
    uint32_t stack_copy_size;
};

void replay_account_deinit(struct replay_account *account);

/* All of an export's samples, as spans of time on their threads. */
#pragma once

#include "converter/export/source.h"
#include "converter/report/code.h"

struct track_span {
    uint64_t start, length; /* In nanoseconds. One that has no time follows the one before. */
    uint64_t value, count;
    const location_id *stack; /* Leaf first, and never empty. A wait's leaf says what kind it is. */
    const struct export_task *task;
    uint32_t depth, cpu;
    uint32_t order; /* In the input. */
    bool has_time, has_cpu, is_wait;
};

struct thread_track {
    const struct export_task *task; /* Its last, since a thread may be renamed. */
    VEC(struct track_span) spans;   /* By start. */
    uint64_t length;                /* Their sum. */
};

enum track_frame_kind {
    TRACK_MARKER,
    TRACK_NATIVE,
    TRACK_KERNEL,
    TRACK_SCRIPT,
    TRACK_GENERATED,
    TRACK_WAIT,
};

/* What code.h does not say of a frame. */
struct track_frame {
    enum track_frame_kind kind;
    int64_t first_line; /* Its function's, for a script. */
};

/* A zeroed one is empty. */
struct thread_tracks {
    VEC(struct thread_track) list; /* In the order of their first samples. */
    uint64_t start;                /* The earliest span's. */
    uint64_t interval;             /* The usual length of one sample; never 0. */
    uint64_t unit_nanos;           /* 0 unless the values are time. */
    bool has_cpus;                 /* Every span with a time has one, and none is a wait. */

    struct code_index code;
    VEC(struct track_frame) frames; /* By code frame. */
    code_frame_list of_locations;
    uint32_t *first_frame; /* By location: its position in that list. */
    struct arena stacks;
};

/* It adds the waits' frames to the source's profile. */
MUST_CHECK struct error *tracks_read(struct export_source *source, struct thread_tracks *tracks);

/* Replaces the list's contents with the span's frames, inlined ones too, from the root. */
void tracks_frames(const struct thread_tracks *tracks, const struct track_span *span,
                   code_frame_list *frames);

/* The thread's name, or else its process's; never empty. */
const char *track_name(const struct thread_track *track);

/* Where the span ends, if it starts at `start`. Times come from input, so this does not wrap. */
uint64_t track_span_end(const struct track_span *span, uint64_t start);

void tracks_deinit(struct thread_tracks *tracks);

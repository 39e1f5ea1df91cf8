/* Sums the samples of perf script's text into a profile, as convert would sum the recording's. */
#pragma once

#include "converter/formats/foreign.h"
#include "converter/formats/script_line.h"

struct script_event {
    char *name;
    uint64_t samples, weight;
    bool has_period;
};

struct script_entry {
    uint64_t address;
    mapping_id mapping;
    string_id symbol, file;
    int64_t line;
    bool is_inlined;
};

/* Zeroed but for its input, it is ready. */
struct script_samples {
    struct foreign_input *input;
    VEC(struct script_event) events;
    struct map mapping_of_binary;
    struct labeller labeller;
    struct string_pool tasks;
    struct time_range wanted_times;
    uint64_t origin, first_time, last_time; /* The first is of all samples, kept or not. */
    bool has_frames;

    /* The sample in hand. */
    bool is_kept;
    size_t event;
    uint64_t period;
    label_set_id labels;
    VEC(struct script_entry) entries;
    VEC(struct pprof_line) lines;
    VEC(location_id) stack;
};

/* Ends the sample in hand, if any, and starts another. */
MUST_CHECK struct error *script_samples_start(struct script_samples *samples,
                                              const struct script_header *header);
void script_samples_add_frame(struct script_samples *samples, const struct printed_frame *frame);
/* For the last frame added. */
void script_samples_add_source(struct script_samples *samples, const struct script_source *source);
/* Ends the last sample, and settles the profile's types. */
MUST_CHECK struct error *script_samples_finish(struct script_samples *samples);
void script_samples_deinit(struct script_samples *samples);

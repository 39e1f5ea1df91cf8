/* Filters and weighs samples. Until assemble.c has run, the profile's stacks hold frame IDs. */
#pragma once

#include "converter/pprof/tally.h"
#include "converter/pprof/totals.h"
#include "converter/replay/event_identity.h"
#include "converter/stacks/stacks.h"

/* Worked out at an event's first sample, by when a pipe has named it. */
struct event_plan {
    bool is_ready, is_wanted;
    struct event_identity identity;
};

struct sampler {
    struct recorded_system *system;
    const struct sample_filter *filter;
    struct profile *profile;
    struct stack_builder stacks;
    struct event_totals totals;
    VEC(struct event_plan) plans;

    struct stack_tally tally;

    uint64_t first_time, last_time; /* Of all samples; 0 without times. */
    uint64_t first_kept_time, last_kept_time;
    struct time_range wanted_times; /* As timestamps, once the first is known. */
    size_t frames_at_last_release;
};

void sampler_init(struct sampler *sampler, struct recorded_system *system,
                  const struct convert_options *options, struct profile *profile);

void sampler_add(struct sampler *sampler, const struct recorded_event *event,
                 const struct perf_sample *sample);

/* Adds to a sample of one frame, FRAME_LOST. */
void sampler_add_lost(struct sampler *sampler, const struct recorded_event *event, uint64_t count,
                      uint64_t weight);

const struct event_plan *sampler_plan(struct sampler *sampler, const struct recorded_event *event);

uint64_t sampler_memory(const struct sampler *sampler);
void sampler_deinit(struct sampler *sampler);

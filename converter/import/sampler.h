/* Filters and weighs samples. Until assemble.c has run, the profile's stacks hold frame IDs. */
#pragma once

#include "converter/import/event_identity.h"
#include "converter/import/stacks.h"
#include "converter/import/tally.h"
#include "converter/import/totals.h"

/* Worked out at an event's first sample, by when a pipe has named it. */
struct event_plan {
    bool is_ready, is_wanted;
    struct event_identity identity;
};

struct sampler {
    struct machine *machine;
    const struct sample_filter *filter;
    struct profile *profile;
    struct stack_builder stacks;
    struct totals totals;
    VEC(struct event_plan) plans;

    struct tally tally;

    uint64_t first_time, last_time; /* Of all samples; 0 without times. */
    uint64_t first_kept_time, last_kept_time;
    struct time_range wanted_times; /* As timestamps, once the first is known. */
    size_t frames_at_last_release;
};

void sampler_init(struct sampler *sampler, struct machine *machine,
                  const struct convert_options *options, struct profile *profile);

void sampler_add(struct sampler *sampler, const struct event *event,
                 const struct perf_sample *sample);

/* Adds to a sample of one frame, FRAME_LOST. */
void sampler_add_lost(struct sampler *sampler, const struct event *event, uint64_t count,
                      uint64_t weight);

const struct event_plan *sampler_plan(struct sampler *sampler, const struct event *event);

uint64_t sampler_memory(const struct sampler *sampler);
void sampler_deinit(struct sampler *sampler);

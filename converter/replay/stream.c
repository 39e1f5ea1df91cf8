#include "converter/replay/stream.h"

#include "converter/pprof/labels.h"
#include "converter/stacks/unwind_data.h"
#include "lib/base/limits.h"

/* perf's --off-cpu gives its samples made-up times from here up, to sort them last. */
#define FIRST_MADE_UP_TIME (UINT64_MAX << 32)
#define FILTERED_OUT UINT32_MAX
/* Each new frame may bring a few pages of its binary into memory. */
#define NEW_FRAMES_BETWEEN_RELEASES 16384

_Static_assert(LIMIT_EVENTS <= UINT16_MAX, "an event's index is kept in 16 bits");

void sampler_init(struct sampler *sampler, struct recorded_system *system,
                  const struct convert_options *options, struct profile *profile)
{
    sampler->system = sampler->stacks.system = system;
    sampler->filter = &options->filter;
    sampler->profile = profile;
    sampler->tally.may_use_thread = options->jobs > 1;
    sampler->totals.events = &system->facts->events;
}

const struct event_plan *sampler_plan(struct sampler *sampler, const struct recorded_event *event)
{
    while (sampler->plans.count <= event->index)
        vec_push(&sampler->plans, (struct event_plan){0});
    struct event_plan *plan = &sampler->plans.items[event->index];
    if (plan->is_ready)
        return plan;
    const struct recorded_events *events = sampler->totals.events;
    const char *wanted = sampler->filter->event;
    *plan = (struct event_plan){true, !wanted || event_is_called(events, event, wanted),
                                event_identity_of(events, event)};
    return plan;
}

static struct time_range as_timestamps(struct time_range range, uint64_t first_time)
{
    const uint64_t latest_given = range.to == UINT64_MAX ? range.from : range.to;
    if (!range.is_relative && latest_given >= first_time)
        return range;
    const uint64_t room = UINT64_MAX - first_time;
    return (struct time_range){range.from ? first_time + MIN_OF(range.from, room) : 0,
                               first_time + MIN_OF(range.to, room)};
}

static void note_time(uint64_t time, uint64_t *first, uint64_t *last)
{
    if (!time || time >= FIRST_MADE_UP_TIME)
        return;
    *first = *first ? MIN_OF(*first, time) : time;
    *last = MAX_OF(*last, time);
}

static bool is_in_time(struct sampler *sampler, uint64_t time)
{
    if (!sampler->first_time)
        sampler->wanted_times = as_timestamps(sampler->filter->time, time);
    note_time(time, &sampler->first_time, &sampler->last_time);
    sampler->system->resolver.duration = sampler->last_time - sampler->first_time;
    return time >= sampler->wanted_times.from && time <= sampler->wanted_times.to;
}

static bool is_wanted_task(const struct sample_filter *filter, const struct thread *thread)
{
    bool has_pid = !filter->pids.count;
    vec_each (pid, &filter->pids)
        has_pid |= *pid == thread->process->pid;
    return has_pid && (!filter->names.count || sample_filter_has_name(filter, thread->name) ||
                       sample_filter_has_name(filter, thread->process->name));
}

/* FILTERED_OUT, or the labels. The thread remembers them until any name changes. */
static label_set_id labels_of(struct sampler *sampler, struct thread *thread,
                              const struct label_source *source)
{
    const struct recorded_system *system = sampler->system;
    const uint64_t key = system->tasks.name_changes << 16 | source->event->index;
    if (thread->cache[0] == key && !labels_vary(system->options->labels, source->event))
        return (label_set_id)thread->cache[1];
    thread->cache[0] = key;
    thread->cache[1] = is_wanted_task(sampler->filter, thread)
                           ? labels_make(system, source, sampler->profile)
                           : FILTERED_OUT;
    return (label_set_id)thread->cache[1];
}

void sampler_add_lost(struct sampler *sampler, const struct recorded_event *event, uint64_t count,
                      uint64_t weight)
{
    const frame_id lost = stack_marker(&sampler->stacks, FRAME_LOST);
    tally_add(&sampler->tally, (struct tally_entry){(uint16_t)event->index, 0, count, weight},
              &lost, 1);
}

/* One record, which for a group is a sample of several events with one stack. */
struct occasion {
    const struct recorded_event *leader;
    const struct perf_sample *sample;
    struct thread *thread;
    bool is_in_time, has_stack;
};

static void build_stack(struct sampler *sampler, struct occasion *occasion)
{
    struct process *process = occasion->thread->process;
    struct process_state *state = system_state(process);
    if (state->program)
        state->program->samples_as_program++;
    if (state->former.region_count && occasion->sample->mode != MODE_KERNEL)
        system_finish_exec(sampler->system, state);
    if (occasion->sample->mode == MODE_KERNEL && !sampler->system->has_kernel_samples)
        system_expect_kernel_frames(sampler->system);
    stack_build(&sampler->stacks, process, occasion->leader, occasion->sample);
    occasion->has_stack = true;
    note_time(occasion->sample->time, &sampler->first_kept_time, &sampler->last_kept_time);
    const size_t frame_count = sampler->system->store.frames.list.count;
    if (frame_count - sampler->frames_at_last_release > NEW_FRAMES_BETWEEN_RELEASES) {
        unwind_data_release_pages(sampler->system);
        sampler->frames_at_last_release = frame_count;
    }
}

static void add_for_event(struct sampler *sampler, struct occasion *occasion,
                          const struct recorded_event *event, uint64_t weight)
{
    struct event_counts *counts = totals_of(&sampler->totals, event);
    const struct event_plan *plan = sampler_plan(sampler, event);
    counts->seen++;
    if (!occasion->is_in_time || !plan->is_wanted)
        return;
    const struct label_source source = {event, plan->identity.pmu, occasion->thread,
                                        occasion->sample};
    const label_set_id labels = labels_of(sampler, occasion->thread, &source);
    if (labels == FILTERED_OUT)
        return;
    if (!occasion->has_stack)
        build_stack(sampler, occasion);
    counts->kept++;
    counts->kept_weight += weight;
    tally_add(&sampler->tally, (struct tally_entry){(uint16_t)event->index, labels, 1, weight},
              sampler->stacks.stack.items, sampler->stacks.stack.count);
}

static void add_for_group(struct sampler *sampler, struct occasion *occasion)
{
    struct cursor counters = occasion->sample->counters;
    for (struct counter_value value;
         perf_sample_next_counter(occasion->leader, &counters, &value);) {
        const struct recorded_event *member = map_get(&sampler->totals.events->by_id, value.id);
        const uint64_t growth =
            member ? totals_growth(&sampler->totals, member, occasion->sample->tid, value) : 0;
        if (growth)
            add_for_event(sampler, occasion, member, growth);
    }
}

void sampler_add(struct sampler *sampler, const struct recorded_event *event,
                 const struct perf_sample *sample)
{
    struct recorded_system *system = sampler->system;
    const bool has_task = event->sample_type & SAMPLE_TID;
    struct occasion occasion = {event, sample,
                                tasks_thread(&system->tasks,
                                             has_task ? sample->pid : system->latest_pid,
                                             has_task ? sample->tid : system->latest_pid),
                                is_in_time(sampler, sample->time)};
    if (sample->counters.left && event->read_format & READ_ID && system->facts->events.by_id.count)
        add_for_group(sampler, &occasion);
    else
        add_for_event(sampler, &occasion, event,
                      event->sample_type & SAMPLE_PERIOD ? sample->period
                                                         : totals_usual_period(event));
}

uint64_t sampler_memory(const struct sampler *sampler)
{
    const struct profile *profile = sampler->profile;
    const uint64_t per_item = sizeof(struct counter_reading) + 2 * sizeof(struct table_slot);
    return (uint64_t)profile->arena.total_bytes + profile->strings.arena.total_bytes +
           sampler->tally.bytes_in_use +
           per_item * (profile->label_sets.count + sampler->totals.readings.count);
}

void sampler_deinit(struct sampler *sampler)
{
    stack_builder_deinit(&sampler->stacks);
    totals_deinit(&sampler->totals);
    vec_each (plan, &sampler->plans)
        event_identity_deinit(&plan->identity);
    vec_free(&sampler->plans);
    tally_deinit(&sampler->tally);
}

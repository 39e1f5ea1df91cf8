#include "converter/replay/stream.h"

#include "converter/replay/system.h"
#include "converter/replay/totals.h"
#include "converter/replay/waits.h"
#include "converter/stacks/deferred.h"
#include "converter/stacks/stacks.h"
#include "lib/base/limits.h"

#define RECORDS_BETWEEN_CHECKS 1024
/* perf's --off-cpu gives its samples made-up times from here up, to sort them last. */
#define FIRST_MADE_UP_TIME (UINT64_MAX << 32)

struct sample_stream {
    struct recording *recording;
    const struct replay_options *options;
    struct replay_account *account;
    struct sample_consumer consumer;

    struct recorded_system *system;
    struct recorded_code *code; /* The system's. */
    struct stack_builder stacks;
    struct deferred_samples deferred;
    struct open_waits waits;
    struct event_totals totals;

    bool filters_tasks, filters_times, has_waits;
    uint64_t first_time, last_time; /* Of all samples, kept or not; 0 without times. */
    struct time_range wanted_times; /* As timestamps, once the first is known. */
};

/* One record, which for a group is a sample of several events with one stack. */
struct sample_record {
    const struct recorded_event *leader;
    const struct perf_sample *sample;
    struct thread *thread;
    bool is_wanted, has_stack;
};

static void note_time(uint64_t time, uint64_t *first, uint64_t *last)
{
    if (!time || time >= FIRST_MADE_UP_TIME)
        return;
    *first = *first ? MIN_OF(*first, time) : time;
    *last = MAX_OF(*last, time);
}

static bool is_in_time(struct sample_stream *stream, uint64_t time)
{
    if (!stream->first_time) {
        stream->wanted_times = sample_filter_timestamps(&stream->options->filter, time,
                                                        facts_date_of(stream->code->facts, time));
        stream->has_waits = events_have_waits(stream->totals.events);
    }
    note_time(time, &stream->first_time, &stream->last_time);
    stream->code->resolver.last_time = stream->last_time;
    stream->code->resolver.duration = stream->last_time - stream->first_time;
    return time >= stream->wanted_times.from && time <= stream->wanted_times.to;
}

static void build_stack(struct sample_stream *stream, struct sample_record *record)
{
    system_note_sample(stream->system, record->thread->process, record->sample->mode);
    stack_build(&stream->stacks, record->thread->process, record->leader, record->sample);
    note_time(record->sample->time, &stream->account->first_time, &stream->account->last_time);
    record->has_stack = true;
}

static inline struct stream_sample describe(const struct sample_stream *stream,
                                            const struct perf_sample *sample,
                                            const struct recorded_event *event, const char *pmu,
                                            const struct sample_task *task)
{
    return (struct stream_sample){event,
                                  pmu,
                                  sample->time,
                                  sample->cpu,
                                  task,
                                  1,
                                  sample->period,
                                  stream->stacks.stack.items,
                                  stream->stacks.stack.count,
                                  stream->first_time,
                                  .is_among_waits = stream->has_waits};
}

static void emit(struct sample_stream *stream, struct sample_record *record,
                 const struct recorded_event *event, uint64_t weight)
{
    struct event_counts *counts = totals_of(&stream->totals, event);
    counts->seen++;
    if (!record->is_wanted || !counts->is_wanted)
        return;
    if (!record->has_stack)
        build_stack(stream, record);
    counts->kept++;
    counts->kept_weight += weight;
    const struct perf_sample *sample = record->sample;
    const struct sample_task task =
        system_describe_task(stream->system, record->thread, sample->cgroup);
    struct stream_sample taken = describe(stream, sample, event, counts->identity.pmu, &task);
    taken.weight = weight;
    stream->consumer.take(stream->consumer.context, &taken);
}

/* Cuts the wait down to the filter's range. False if none of it is left. */
static bool clip_wait(const struct sample_stream *stream, struct stream_sample *wait)
{
    const uint64_t start = MAX_OF(wait->time, stream->wanted_times.from);
    const uint64_t end = MIN_OF(end_of_range(wait->time, wait->weight), stream->wanted_times.to);
    wait->time = start;
    wait->weight = end - start;
    return start <= end;
}

static void emit_wait(void *context, const struct stream_sample *whole)
{
    struct sample_stream *stream = context;
    struct replay_account *account = stream->account;
    struct stream_sample wait = *whole;
    if (stream->filters_times && !clip_wait(stream, &wait))
        return;
    const uint64_t tick =
        wait.event->wait_form == WAIT_RECORDED ? wait.event->period_or_frequency : 0;
    if (tick)
        wait.count = MAX_OF(wait.weight / tick + (wait.weight % tick > tick / 2), 1);
    if (!wait.is_sum) {
        note_time(wait.time, &account->first_time, &account->last_time);
        note_time(wait.time + wait.weight, &account->first_time, &account->last_time);
    }
    struct event_counts *counts = totals_of(&stream->totals, wait.event);
    counts->kept++;
    counts->kept_weight += wait.weight;
    stream->consumer.take(stream->consumer.context, &wait);
}

/* A thread's last switch, after its exit, starts no wait, and neither does the idle task's. */
static void begin_wait(struct sample_stream *stream, const struct thread *thread,
                       struct stream_sample wait)
{
    wait.weight = 0;
    if (thread->exit_number || !thread->tid)
        emit_wait(stream, &wait);
    else
        waits_begin(&stream->waits, &wait);
}

static void take_wait(struct sample_stream *stream, const struct sample_record *record)
{
    const struct recorded_event *event = record->leader;
    const struct perf_sample *sample = record->sample;
    struct event_counts *counts = totals_of(&stream->totals, event);
    counts->seen++;
    if (!record->is_wanted || !counts->is_wanted)
        return;
    const bool is_sum = sample->time >= FIRST_MADE_UP_TIME || !sample->time;
    if (is_sum && stream->filters_times) {
        stream->account->undated_waits++;
        return;
    }
    system_note_sample(stream->system, record->thread->process, sample->mode);
    stack_build(&stream->stacks, record->thread->process, event, sample);
    const struct sample_task task =
        system_describe_task(stream->system, record->thread, sample->cgroup);
    struct stream_sample wait = describe(stream, sample, event, NULL, &task);
    if (event->wait_form == WAIT_BEGINS) {
        begin_wait(stream, record->thread, wait);
        return;
    }
    wait.is_sum = is_sum;
    if (event->wait_form == WAIT_RECORDED)
        wait.state = sample->after_cpu >> SAMPLE_NOTE_STATE_SHIFT & SAMPLE_NOTE_STATE_MASK;
    wait.time = is_sum ? 0 : sample->time - MIN_OF(sample->period, sample->time);
    emit_wait(stream, &wait);
}

static void emit_group(struct sample_stream *stream, struct sample_record *record)
{
    struct cursor counters = record->sample->counters;
    for (struct counter_value value; perf_sample_next_counter(record->leader, &counters, &value);) {
        const struct recorded_event *member = map_get(&stream->totals.events->by_id, value.id);
        const uint64_t growth =
            member ? totals_growth(&stream->totals, member, record->sample->tid, value) : 0;
        if (growth)
            emit(stream, record, member, growth);
    }
}

static void take_whole_sample(void *context, const struct recorded_event *event,
                              const struct perf_sample *sample)
{
    struct sample_stream *stream = context;
    struct sample_record record = {event, sample,
                                   system_sampled_thread(stream->system, event, sample)};
    if (stream->waits.list.count)
        waits_see_thread(&stream->waits, record.thread->tid, sample->time);
    /* Our recorder writes a wait long after its start, which may be the recording's. */
    if (!stream->first_time && stream->code->facts->waits_start)
        is_in_time(stream, stream->code->facts->waits_start);
    /* A wait may reach into the range of time from outside it. */
    record.is_wanted = (is_in_time(stream, sample->time) || event->wait_form) &&
                       (!stream->filters_tasks ||
                        sample_filter_has_thread(&stream->options->filter, record.thread));
    if (event->wait_form)
        take_wait(stream, &record);
    else if (sample->counters.left && event->read_format & READ_ID &&
             stream->totals.events->by_id.count)
        emit_group(stream, &record);
    else
        emit(stream, &record, event,
             event->sample_type & SAMPLE_PERIOD ? sample->period : totals_usual_period(event));
}

static bool take_sample(struct sample_stream *stream, const struct perf_record *record)
{
    struct perf_sample sample;
    if (!record->event || !perf_sample_parse(record, &sample))
        return false;
    if (!deferred_hold(&stream->deferred, record, &sample))
        take_whole_sample(stream, record->event, &sample);
    return true;
}

/* False if the record is too short for what it claims to be. */
static bool take_record(struct sample_stream *stream, const struct perf_record *record)
{
    switch (record->type) {
    case RECORD_SAMPLE:
        return take_sample(stream, record);
    case RECORD_CALLCHAIN_DEFERRED:
        return deferred_complete(&stream->deferred, record);
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
        return totals_add_loss(&stream->totals, record);
    case RECORD_THROTTLE:
        stream->account->throttles++;
        return true;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        if (!(record->misc & MISC_SWITCH_OUT))
            waits_see_thread(&stream->waits, record_thread(record), record->time);
        return true;
    case RECORD_EXIT:
        waits_see_thread(&stream->waits, record_thread(record), record->time);
        return system_apply(stream->system, record);
    default:
        return system_apply(stream->system, record);
    }
}

/* What is kept of an honest recording is smaller than the recording, so the limit grows with it. */
static struct error *check_progress(const struct sample_stream *stream)
{
    const struct recording_status status = recording_status(stream->recording);
    observer_progress(stream->options->observer, "converting", status.bytes_read, status.size);
    const uint64_t in_use = system_memory(stream->system) + totals_memory(&stream->totals) +
                            stream->deferred.bytes_held + stream->waits.bytes_held +
                            stream->consumer.memory(stream->consumer.context);
    struct error *error = budget_check(stream->options->budget, in_use,
                                       status.bytes_read * LIMIT_CONVERSION_MEMORY_RATIO);
    if (!error)
        return NULL;
    AUTO_FREE char *remedy = TAKE(error->hint);
    return error_hint(error_prefix(error, "cannot convert %s", recording_name(stream->recording)),
                      "convert a part of it, with --time or --pid, or use fewer --labels; %s",
                      remedy);
}

/* A short conversion waits for kallsyms in the end, so reading ahead must not slow that down. */
static bool has_idle_core(const struct sample_stream *stream)
{
    return stream->options->jobs > 1U + system_is_loading_kallsyms(stream->system);
}

static struct error *read_records(struct sample_stream *stream)
{
    for (uint64_t count = 1;; count++) {
        struct perf_record record;
        bool found;
        TRY(recording_next(stream->recording, &record, &found));
        if (!found)
            return NULL;
        stack_prefetch(&stream->stacks, recording_peek(stream->recording));
        stream->account->unreadable_records += !take_record(stream, &record);
        if (count % RECORDS_BETWEEN_CHECKS == 0)
            recording_allow_thread(stream->recording, has_idle_core(stream));
        if (count % RECORDS_BETWEEN_CHECKS == 0 || record.type == RECORD_FORK)
            TRY(check_progress(stream));
    }
}

static void emit_losses(struct sample_stream *stream)
{
    vec_each (event, &stream->totals.events->list) {
        const struct event_counts *counts = totals_of(&stream->totals, *event);
        if (!counts->kept || !counts->kept_lost)
            continue;
        const frame_id frame = stack_marker(&stream->stacks, FRAME_LOST);
        const struct stream_sample lost = {*event, .count = counts->kept_lost,
                                           .weight = counts->lost_weight, .frames = &frame,
                                           .depth = 1};
        stream->consumer.take(stream->consumer.context, &lost);
    }
}

struct sample_stream *sample_stream_create(struct recording *recording,
                                           const struct replay_options *options,
                                           struct replay_account *account)
{
    struct sample_stream *stream = NEW(struct sample_stream);
    stream->recording = recording;
    stream->options = options;
    stream->account = account;
    stream->filters_tasks = options->filter.pids.count || options->filter.names.count;
    stream->filters_times = options->filter.time.from || options->filter.time.to != UINT64_MAX;
    stream->system = system_create(recording, options, account);
    stream->code = system_code(stream->system);
    stream->stacks = (struct stack_builder){stream->code, account};
    stream->deferred = (struct deferred_samples){take_whole_sample, stream};
    stream->waits = (struct open_waits){emit_wait, stream};
    stream->totals =
        (struct event_totals){&recording_facts(recording)->events, options->filter.event};
    return stream;
}

void sample_stream_destroy(struct sample_stream *stream)
{
    deferred_deinit(&stream->deferred);
    waits_deinit(&stream->waits);
    totals_deinit(&stream->totals);
    stack_builder_deinit(&stream->stacks);
    system_destroy(stream->system);
    free(stream);
}

struct error *sample_stream_run(struct sample_stream *stream, struct sample_consumer consumer)
{
    stream->consumer = consumer;
    TRY(read_records(stream));
    deferred_flush(&stream->deferred);
    waits_flush(&stream->waits);
    system_shut_down(stream->system);
    code_release_pages(stream->code);
    totals_finish(&stream->totals, stream->account);
    emit_losses(stream);
    frames_finish(&stream->code->store.frames);
    vec_each (frame, &stream->code->store.frames.list)
        stream->account->contested_frames += frame->name == JIT_CONTESTED;

    const char *stated = sample_stream_facts(stream)->architecture;
    stream->account->architecture = stated ? stated : stream->stacks.machine_name;
    stream->account->status = recording_status(stream->recording);
    stop_totals_sort(&stream->account->stops);
    return NULL;
}

size_t sample_stream_frame_count(const struct sample_stream *stream)
{
    return stream->code->store.frames.list.count;
}

size_t sample_stream_segment_count(const struct sample_stream *stream)
{
    return stream->code->binaries.segments.count;
}

struct frame_place sample_stream_frame(struct sample_stream *stream, frame_id id)
{
    struct recorded_code *code = stream->code;
    const struct stack_frame *frame = frames_get(&code->store.frames, id);
    const uint32_t number = frame->key.segment;
    const struct code_segment *segment = number ? code->binaries.segments.items[number - 1] : NULL;
    struct frame_place place = {segment, frame->key.offset, code_name_frame(code, frame, segment)};
    if (!segment)
        place.script = script_frames_find(&code->scripts, frame->key.offset);
    else if (place.name.length && code->facts->script_names)
        place.script = script_frames_from_v8(&code->scripts, place.name.text);
    return place;
}

struct elf_file *sample_stream_code(struct sample_stream *stream,
                                    const struct code_segment *segment)
{
    if (segment->binary->kind != CODE_FILE)
        return NULL;
    code_unwind_data(stream->code, segment, PURPOSE_CODE);
    return segment->binary->code;
}

struct binary_id sample_stream_binary_id(struct sample_stream *stream,
                                         const struct code_segment *segment)
{
    return identify(&stream->code->resolver, segment->binary);
}

/* A shell or a wrapper may have been started first. The busiest program is what was meant. */
const struct code_segment *sample_stream_main_segment(const struct sample_stream *stream)
{
    const struct recorded_binary *busiest = NULL;
    vec_each (binary, &stream->code->binaries.list)
        if ((*binary)->samples_as_program > (busiest ? busiest->samples_as_program : 0))
            busiest = *binary;
    return busiest ? busiest->segments.items[0] : NULL;
}

const struct recording_facts *sample_stream_facts(const struct sample_stream *stream)
{
    return recording_facts(stream->recording);
}

void sample_stream_name_kernel(struct sample_stream *stream, struct profile *profile)
{
    system_name_kernel(stream->system, profile);
}

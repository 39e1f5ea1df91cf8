#include "record/session.h"

#include <inttypes.h>

#include "lib/base/clock.h"

#define SAVE_INTERVAL (500 * NANOS_PER_MILLI)
#define SAVES_PER_SYNC 2
#define FLUSH_BYTES (512 * KIB)
/* A sample has its time a moment before it is in a ring, so changes wait this long for it. */
#define SAMPLE_LATENCY NANOS_PER_MILLI

static struct perf_event_attr describe_event(const struct record_session *session,
                                             const struct sampled_event *sampled)
{
    const sampled_event_list *all = &session->capture->sampled;
    struct perf_event_attr event = perf_events_attributes(&session->capture->events, sampled);
    event.sample_type = EMITTED_SAMPLE_FIELDS | (all->count > 1 ? SAMPLE_IDENTIFIER : 0);
    event.read_format = 0;
    event.inherit = session->options->target.kind <= TARGET_PROCESSES;
    event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = event.build_id =
        sampled == all->items;
    /* perf refuses a tracepoint without the format of its fields, and we keep no fields. */
    if (event.type == PERF_TYPE_TRACEPOINT)
        event.type = PERF_TYPE_RAW;
    if (sampled->is_wait) {
        event.freq = 0;
        event.sample_period = NANOS_PER_SECOND / session->options->frequency;
    }
    if (session->options->unwind == UNWIND_MODE_LATER) {
        event.sample_type |= SAMPLE_REGS_USER | SAMPLE_STACK_USER;
        event.mmap_data = event.exclude_callchain_user = 1;
        event.sample_stack_user =
            (uint32_t)MIN_OF(session->capture->stack_bytes, LARGEST_STACK_COPY);
    } else {
        event.sample_regs_user = event.sample_stack_user = 0;
    }
    return event;
}

static void describe_events(const struct record_session *session,
                            struct recording_description *description)
{
    const sampled_event_list *all = &session->capture->sampled;
    const bool needs_ids = all->count > 1 || !text_equals(all->items[0].name, DEFAULT_EVENT);
    vec_each (event, all)
        vec_push(&description->events,
                 (struct described_event){describe_event(session, event), event->name,
                                          needs_ids ? description->events.count + 1 : 0});
}

static uint64_t id_in_records(const struct record_session *session, size_t event)
{
    const struct recording_description *description = &session->writer->description;
    return description->events.count > 1 ? description->events.items[event].id : 0;
}

static void write_sample(struct record_session *session, size_t event,
                         const struct emitted_sample *sample)
{
    struct recording_description *description = &session->writer->description;
    struct sample_form form = {id_in_records(session, event)};
    if (session->options->unwind == UNWIND_MODE_LATER)
        form.register_count = (size_t)__builtin_popcountll(session->platform->register_mask);
    emit_sample(&session->writer->records, form, sample);
    if (!description->last_sample_time)
        description->first_sample_time = sample->origin.time;
    description->last_sample_time = sample->origin.time;
}

static void write_wait(void *context, const struct emitted_sample *sample)
{
    struct record_session *session = context;
    write_sample(session, session->capture->sampled.count - 1, sample);
}

static void note_facts(struct record_session *session)
{
    const struct record_options *options = session->options;
    const struct recording_description *description = &session->writer->description;
    const struct utsname *names = &session->platform->names;
    AUTO_VEC byte_buffer command = {0};
    for (char *const *word = options->target.command; word && *word; word++)
        buffer_printf(&command, "%s%s", command.count ? " " : "", *word);
    AUTO_FREE char *wall_time = xasprintf("%" PRIu64, description->start_wall_time);
    AUTO_FREE char *stack_size = xasprintf("%zu", session->capture->stack_bytes);
    const char *const facts[][2] = {
        {NOTE_FACT_RECORDER, options->recorder_name},
        {NOTE_FACT_UNWIND, unwind_mode_name(options->unwind)},
        {NOTE_FACT_BACKEND, backend_name(session->capture->sampler ? BACKEND_BPF : BACKEND_PERF)},
        {NOTE_FACT_STACK_SIZE, stack_size},
        {NOTE_FACT_ARCHITECTURE, names->machine},
        {NOTE_FACT_KERNEL, names->release},
        {NOTE_FACT_HOSTNAME, names->nodename},
        {NOTE_FACT_COMMAND, buffer_text(&command)},
        {NOTE_FACT_WALL_CLOCK, wall_time},
        {NOTE_FACT_SCRIPT_NAMES,
         code_lists_give_scripts(session->tracker.code_lists, &runtime_node) ? "v8" : ""},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (*facts[i][1])
            emit_note(&session->writer->records,
                      (struct recorder_note){NOTE_FACT, .time = description->start_time,
                                             .text = facts[i][0], .detail = facts[i][1]});
}

static void read_kernel_names(struct record_session *session)
{
    struct recording_writer *writer = session->writer;
    AUTO(error_destroy)
    struct error *error =
        kernel_names_init(&session->kernel_names, &writer->records, &writer->description.binaries);
    if (error)
        observer_tell(session->options->observer, NOTICE_WARNING,
                      "kernel frames will have no names: %s%s%s", error->message,
                      error->hint ? "; " : "", error->hint ? error->hint : "");
}

struct record_session *session_create(const struct record_options *options, struct capture *capture,
                                      struct recording_writer *writer,
                                      struct code_lists *code_lists)
{
    const struct host_platform *platform = capture->events.platform;
    struct record_session *session = NEW(struct record_session);
    session->options = options;
    session->platform = platform;
    session->capture = capture;
    session->writer = writer;
    writer->description = (struct recording_description){
        .platform = platform,
        .recorder_name = options->recorder_name,
        .start_time = platform_time(platform),
        .start_wall_time = clock_nanos(CLOCK_REALTIME),
        .is_compressed = options->compresses,
    };
    describe_events(session, &writer->description);
    binary_set_init(&session->binaries, platform, options, &writer->description.binaries);
    tracker_init(&session->tracker, &writer->records, &session->binaries, capture,
                 capture->events.access->has_own_proc, options->unwind == UNWIND_MODE_LATER);
    session->scripts =
        (struct script_reader){options->runtimes, capture->sampler, {&writer->records}};
    session->tracker.code_lists = code_lists;
    session->tracker.scripts = &session->scripts;
    tracker_advance(&session->tracker, writer->description.start_time);
    stacks_init(&session->stacks, options, platform, &session->tracker, &session->kernel_names,
                capture->events.settings.stack_bytes);
    session->waits = (struct wait_tracker){
        &session->stacks, NANOS_PER_SECOND / options->frequency,
        options->stack_bytes ? options->stack_bytes : SAMPLER_STACK_BYTES, write_wait, session};
    session->tracker.waits = options->records_waits ? &session->waits : NULL;
    note_facts(session);
    if (capture->events.samples_kernel)
        read_kernel_names(session);
    return session;
}

void session_start(struct record_session *session, bool is_running)
{
    if (is_running)
        capture_start(session->capture);
    if (!session->tracker.waits)
        return;
    const uint64_t now = platform_time(session->platform);
    emit_note(&session->writer->records,
              (struct recorder_note){NOTE_FACT, .time = now, .text = NOTE_FACT_WAITS});
    if (is_running)
        waits_attach(&session->waits, now);
}

void session_destroy(struct record_session *session)
{
    if (!session)
        return;
    wait_tracker_deinit(&session->waits);
    stacks_deinit(&session->stacks);
    kernel_names_deinit(&session->kernel_names);
    tracker_deinit(&session->tracker);
    scripts_deinit(&session->scripts);
    binary_set_deinit(&session->binaries);
    error_destroy(session->write_failure);
    free(session);
}

static void flush(struct record_session *session)
{
    if (!session->write_failure)
        session->write_failure = writer_flush(session->writer);
    session->writer->records.count = 0;
}

static void take_counted_sample(struct record_session *session, const struct live_sample *sample)
{
    const uint64_t weight = sampled_event_weight(&session->capture->sampled.items[sample->event],
                                                 session->options->frequency);
    struct emitted_sample fields = stacks_read(&session->stacks, sample);
    fields.period = weight ? weight : fields.period;
    write_sample(session, sample->event, &fields);
    session->sample_counts[sample->event]++;
    session->last_origin = sample->fields.origin;
}

static void take_sample(void *context, const struct live_sample *sample)
{
    struct record_session *session = context;
    if (sample->kind == LIVE_SCRIPT_FRAMES) {
        script_sources_hold(&session->scripts.sources, sample->script);
        return;
    }
    const bool is_of_wait =
        sample->kind != LIVE_SAMPLE || session->capture->sampled.items[sample->event].is_wait;
    if (!sample->fields.origin.pid && sample->kind != LIVE_SWITCHES_LOST) {
        session->outside_count +=
            !is_of_wait && session->capture->events.access->pid_namespace_inode;
        return;
    }
    tracker_advance(&session->tracker, sample->fields.origin.time);
    if (!is_of_wait)
        take_counted_sample(session, sample);
    else if (session->tracker.waits)
        waits_take(&session->waits, sample);
    if (session->writer->records.count >= FLUSH_BYTES)
        flush(session);
}

/* Every change that a sample up to `time` depends on was in a ring before that sample was taken. */
static void take_all(struct record_session *session, uint64_t time)
{
    binary_set_begin_round(&session->binaries);
    tracker_read_changes(&session->tracker);
    capture_read_samples(session->capture, time, take_sample, session);
    tracker_advance(&session->tracker, time - SAMPLE_LATENCY);
}

/* Whose samples they were is not known, so they count as the last sampled task's. */
static void write_losses(struct record_session *session, bool is_final)
{
    const sampled_event_list *events = &session->capture->sampled;
    /* A wait whose stack is lost is counted all the same. */
    for (size_t i = 0; i < events->count && !events->items[i].is_wait; i++) {
        const uint64_t total = capture_losses(session->capture, i, is_final);
        if (total <= session->lost_counts[i])
            continue;
        session->last_origin.time = session->tracker.time;
        emit_lost(&session->writer->records, session->last_origin, id_in_records(session, i),
                  total - session->lost_counts[i]);
        session->lost_counts[i] = total;
    }
}

static void save(struct record_session *session)
{
    write_losses(session, false);
    waits_save(&session->waits, session->tracker.time, false);
    tracker_tidy(&session->tracker);
    kernel_names_catch_up(&session->kernel_names, session->tracker.time);
    flush(session);
    if (session->save_count++ % SAVES_PER_SYNC == 0)
        writer_sync(session->writer);
}

uint64_t session_run_round(struct record_session *session)
{
    const uint64_t now = platform_time(session->platform);
    take_all(session, now);
    if (now >= session->next_save_time) {
        session->next_save_time = now + SAVE_INTERVAL;
        save(session);
    }
    return session->tracker.waits ? waits_look(&session->waits, now, false) : UINT64_MAX;
}

void session_stop(struct record_session *session)
{
    /* Once the switches stop, nothing could vouch for a stack that is read from /proc. */
    if (session->tracker.waits) {
        const uint64_t now = platform_time(session->platform);
        take_all(session, now);
        waits_look(&session->waits, now, true);
        session->stop_time = platform_time(session->platform);
        take_all(session, session->stop_time);
        tracker_advance(&session->tracker, session->stop_time);
        waits_save(&session->waits, session->stop_time, true);
        session->tracker.waits = NULL;
    }
    capture_stop(session->capture);
    session->stop_time = platform_time(session->platform);
    take_all(session, session->stop_time + SAMPLE_LATENCY);
    write_losses(session, true);
    flush(session);
}

void session_finish(struct record_session *session)
{
    tracker_tidy(&session->tracker);
    kernel_names_finish(&session->kernel_names, session->tracker.time);
    if (!session->write_failure)
        session->write_failure = writer_finish(session->writer);
}

void session_summarize(struct record_session *session, struct record_result *result)
{
    result->backend = session->capture->sampler ? BACKEND_BPF : BACKEND_PERF;
    result->unwind = session->options->unwind;
    result->stack_bytes = session->capture->stack_bytes;
    result->file_bytes = session->writer->size;
    for (size_t i = 0; i < session->capture->sampled.count; i++) {
        result->sample_count += session->sample_counts[i];
        result->lost_count += session->lost_counts[i];
    }
    result->stack_count = session->stacks.stack_count;
    result->waits = session->waits.account;
    result->outside_count = session->outside_count;
    result->hidden_count = session->tracker.hidden_count;
    result->has_contested_frames = session->tracker.has_contested_frames;
    result->ignored_map = TAKE(session->tracker.ignored_map);
    result->was_short_of_descriptors = session->binaries.was_short_of_descriptors;
    result->gap_count = session->tracker.gaps.count;
    result->throttle_count = session->capture->throttle_count;
    result->scripts = session->scripts.account;
    session->scripts.account.refusal = NULL;
    result->stops = session->stacks.stops;
    session->stacks.stops = (struct stop_totals){0};
    stop_totals_sort(&result->stops);
}

#include "converter/formats/script_samples.h"

#include "converter/replay/event_identity.h"
#include "lib/base/limits.h"
#include "lib/profile/conventions.h"

/* Until the end, each event has a count and a weight. */
#define COLUMNS 2

void script_samples_deinit(struct script_samples *samples)
{
    vec_each (event, &samples->events)
        free(event->name);
    vec_free(&samples->events);
    map_deinit(&samples->mapping_of_binary);
    labeller_deinit(&samples->labeller);
    pool_deinit(&samples->tasks);
    vec_free(&samples->entries);
    vec_free(&samples->lines);
    vec_free(&samples->stack);
}

static void add_columns(struct profile *profile)
{
    const size_t width = profile->sample_types.count;
    for (size_t i = 0; i < COLUMNS; i++)
        vec_push(&profile->sample_types, (struct value_type){0});
    AUTO_FREE int64_t *narrow = profile->values.items;
    profile->values.items = xcalloc(profile->samples.count, (width + COLUMNS) * sizeof *narrow);
    profile->values.count = profile->values.capacity = profile->samples.count * (width + COLUMNS);
    for (size_t i = 0; i < profile->samples.count; i++)
        memcpy(profile->values.items + i * (width + COLUMNS), narrow + i * width,
               width * sizeof *narrow);
}

static struct error *choose_event(struct script_samples *samples, const char *name, bool has_period)
{
    for (samples->event = 0; samples->event < samples->events.count; samples->event++)
        if (text_equals(samples->events.items[samples->event].name, name))
            return NULL;
    if (samples->events.count == LIMIT_TEXT_EVENTS)
        return error_hint(error_new(ERROR_LIMIT, "%s has over %d events",
                                    source_name(samples->input->source), LIMIT_TEXT_EVENTS),
                          "choose one with --event");
    vec_push(&samples->events, (struct script_event){xstrdup(name), .has_period = has_period});
    add_columns(samples->input->profile);
    return NULL;
}

/* An inlined function comes before the one that holds it, at the same address. */
static void build_stack(struct script_samples *samples)
{
    struct profile *profile = samples->input->profile;
    samples->stack.count = samples->lines.count = 0;
    vec_each (entry, &samples->entries) {
        const struct pprof_function function = {entry->symbol, entry->symbol, entry->file};
        if (entry->symbol)
            vec_push(&samples->lines,
                     (struct pprof_line){profile_intern_function(profile, function), entry->line});
        if (entry->is_inlined && entry != vec_last(&samples->entries) &&
            entry[1].address == entry->address)
            continue;
        const struct pprof_location location = {entry->address, samples->lines.items,
                                                (uint32_t)samples->lines.count, entry->mapping};
        vec_push(&samples->stack, foreign_location(samples->input, location));
        samples->lines.count = 0;
    }
}

static struct error *end_sample(struct script_samples *samples)
{
    if (!samples->is_kept)
        return NULL;
    build_stack(samples);
    int64_t *values = profile_intern_sample(samples->input->profile, samples->stack.items,
                                            samples->stack.count, samples->labels) +
                      COLUMNS * samples->event;
    values[0]++;
    values[1] = value_add(values[1], (int64_t)MIN_OF(samples->period, INT64_MAX));
    samples->events.items[samples->event].samples++;
    samples->events.items[samples->event].weight += samples->period;
    samples->input->samples++;
    return foreign_check_size(samples->input);
}

static struct error *check_filter_fits(const struct script_samples *samples,
                                       const struct script_header *header)
{
    const struct sample_filter *filter = &samples->input->options->replay.filter;
    if (filter->time.form != TIME_IN_SECONDS)
        return error_new(ERROR_INPUT, "%s has no dates; give --time in seconds",
                         source_name(samples->input->source));
    const bool has_range = filter->time.from || filter->time.to != UINT64_MAX;
    const char *missing = filter->pids.count && !header->has_pid ? "pid"
                          : has_range && !header->has_time       ? "time"
                                                                 : NULL;
    if (!missing)
        return NULL;
    return error_hint(error_new(ERROR_INPUT, "%s has no %s field for --%s to go by",
                                source_name(samples->input->source), missing, missing),
                      "print it with perf script -F +%s%s", missing,
                      *missing == 'p' ? ",+tid" : "");
}

static bool passes_filter(const struct script_samples *samples, const struct script_header *header,
                          const struct recorded_event *event)
{
    const struct sample_filter *filter = &samples->input->options->replay.filter;
    bool has_pid = !filter->pids.count;
    vec_each (pid, &filter->pids)
        has_pid |= *pid == header->pid;
    return has_pid && (!filter->names.count || sample_filter_has_name(filter, header->comm)) &&
           (!filter->event ||
            event_is_called(&(struct recorded_events){0}, event, filter->event)) &&
           header->time >= samples->wanted_times.from && header->time <= samples->wanted_times.to;
}

/* perf prints the thread's name alone, and a lone ID is the thread's unless -F asked otherwise. */
static label_set_id label(struct script_samples *samples, const struct script_header *header,
                          const struct recorded_event *event, const char *pmu)
{
    const unsigned chosen = samples->input->options->pprof.labels;
    AUTO_FREE char *key =
        xasprintf("%d %d %s %s", (int)header->pid, (int)header->tid, header->event, header->comm);
    const struct sample_task task = {.pid = (uint32_t)header->pid,
                                     .tid = (uint32_t)header->tid,
                                     .process_name = header->comm,
                                     .thread_name = header->comm,
                                     .container = "",
                                     .thread_serial = pool_intern(&samples->tasks, key)};
    samples->labeller.profile = samples->input->profile;
    samples->labeller.chosen = header->has_pid ? chosen : chosen & ~(unsigned)LABEL_PID;
    return labels_of(&samples->labeller, &(struct stream_sample){.event = event,
                                                                 .pmu = pmu,
                                                                 .time = header->time,
                                                                 .cpu = (uint32_t)header->cpu,
                                                                 .task = &task,
                                                                 .first_time = samples->origin});
}

struct error *script_samples_start(struct script_samples *samples,
                                   const struct script_header *header)
{
    struct foreign_input *input = samples->input;
    TRY(end_sample(samples));
    TRY(check_filter_fits(samples, header));
    if (!input->samples_seen++) {
        samples->origin = header->time;
        samples->wanted_times =
            sample_filter_timestamps(&input->options->replay.filter, header->time, 0);
    }
    AUTO_FREE char *printed_name = xstrdup(header->event);
    const struct recorded_event event = {.name = printed_name,
                                         .sample_type = (header->has_tid ? SAMPLE_TID : 0) |
                                                        (header->has_cpu ? SAMPLE_CPU : 0) |
                                                        (header->has_time ? SAMPLE_TIME : 0)};
    samples->entries.count = 0;
    samples->is_kept = passes_filter(samples, header, &event);
    if (!samples->is_kept)
        return NULL;
    SCOPED(event_identity_deinit)
    struct event_identity identity = event_identity_of(&(struct recorded_events){0}, &event);
    samples->period = header->period;
    samples->labels = label(samples, header, &event, identity.pmu);
    samples->first_time = input->samples ? MIN_OF(samples->first_time, header->time) : header->time;
    samples->last_time = MAX_OF(samples->last_time, header->time);
    return choose_event(samples, identity.name, header->has_period);
}

/*
 * perf prints an address in the process or an offset in the file, by version and by whether there
 * is a chain. So a mapping starts at 0, to show the number as printed, and no file may name it.
 */
static mapping_id mapping_for(struct script_samples *samples, const struct printed_frame *frame)
{
    struct profile *profile = samples->input->profile;
    const string_id path = profile_string(profile, frame->binary);
    if (!path)
        return 0;
    mapping_id id = (mapping_id)(uintptr_t)map_get(&samples->mapping_of_binary, path);
    if (!id) {
        id = profile_add_mapping(profile,
                                 (struct pprof_mapping){.file = path, .has_functions = true});
        map_put(&samples->mapping_of_binary, path, (void *)(uintptr_t)id);
    }
    struct pprof_mapping *mapping = profile_mapping(profile, id);
    mapping->limit = MAX_OF(mapping->limit, frame->address + (frame->address < UINT64_MAX));
    return id;
}

void script_samples_add_frame(struct script_samples *samples, const struct printed_frame *frame)
{
    samples->has_frames = true;
    if (samples->is_kept && samples->entries.count < LIMIT_TEXT_FRAMES)
        vec_push(&samples->entries,
                 (struct script_entry){frame->address, mapping_for(samples, frame),
                                       foreign_string(samples->input, frame->symbol),
                                       .is_inlined = frame->is_inlined});
}

void script_samples_add_source(struct script_samples *samples, const struct script_source *source)
{
    if (!samples->entries.count)
        return;
    struct script_entry *entry = vec_last(&samples->entries);
    entry->file = foreign_string(samples->input, source->file);
    entry->line = source->line;
    entry->is_inlined |= source->is_inlined;
}

static bool is_clock(const char *event)
{
    return text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock");
}

/* With --off-cpu, perf and our recorder give a wait's length as its period. */
static bool is_wait(const char *event)
{
    return text_equals(event, "offcpu-time") || text_equals(event, RECORDED_WAIT_EVENT);
}

static void add_types(struct script_samples *samples, const struct script_event *event)
{
    struct profile *profile = samples->input->profile;
    const bool is_alone = samples->events.count == 1;
    const char *name = is_wait(event->name) ? TYPE_OFF_CPU : *event->name ? event->name : "period";
    const char *unit = is_clock(name) || is_wait(event->name) ? "nanoseconds" : "count";
    const char *weight = is_alone && is_clock(name) ? "cpu" : name;
    AUTO_FREE char *count = is_alone ? xstrdup("samples") : xasprintf("%s_samples", name);
    foreign_add_type(samples->input, count, "count");
    if (event->has_period)
        foreign_add_type(samples->input, weight, unit);
    if (event != samples->events.items)
        return;
    profile->default_sample_type = vec_last(&profile->sample_types)->type;
    if (*event->name || event->has_period)
        profile->period_type = (struct value_type){foreign_string(samples->input, weight),
                                                   profile_string(profile, unit)};
    profile->period = (int64_t)MIN_OF(event->weight / MAX_OF(event->samples, 1), INT64_MAX);
}

/* An event that was printed without its period has a count alone. */
static void settle_types(struct script_samples *samples)
{
    struct profile *profile = samples->input->profile;
    size_t kept = 0;
    for (size_t i = 0; i < profile->values.count; i++)
        if (i % COLUMNS == 0 ||
            samples->events.items[i / COLUMNS % samples->events.count].has_period)
            profile->values.items[kept++] = profile->values.items[i];
    profile->values.count = kept;
    profile->sample_types.count = 0;
    vec_each (event, &samples->events)
        add_types(samples, event);
    if (!samples->events.count)
        foreign_add_type(samples->input, "samples", "count");
}

struct error *script_samples_finish(struct script_samples *samples)
{
    struct profile *profile = samples->input->profile;
    TRY(end_sample(samples));
    settle_types(samples);
    profile->duration_nanos = (int64_t)MIN_OF(samples->last_time - samples->first_time, INT64_MAX);
    vec_each (mapping, &profile->mappings)
        if (code_kind_of(profile_text(profile, mapping->file)) == CODE_FILE)
            profile_set_fallback_id(profile, mapping, FALLBACK_ID_UNPLACED);
    return NULL;
}

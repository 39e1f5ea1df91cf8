#include "converter/export/source.h"

#include "converter/pprof/sample_types.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/profile/conventions.h"

/* As perf record --off-cpu calls it. */
#define WAIT_EVENT "offcpu-time"

uint64_t export_unit_nanos(const char *unit)
{
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    uint64_t nanos = 1;
    for (size_t i = 0; i < COUNT_OF(units); i++, nanos *= 1000)
        if (text_equals(unit, units[i]))
            return nanos;
    return 0;
}

const char *export_path_of(const struct profile *profile, const struct pprof_location *location)
{
    const struct pprof_mapping *mapping = profile_mapping(profile, location->mapping);
    return profile_text(profile, mapping ? mapping->file : 0);
}

static const char *label_text(const struct profile *profile, label_set_id labels, const char *key)
{
    const struct pprof_label *label = profile_find_label(profile, labels, key);
    return profile_text(profile, label ? label->text : 0);
}

/* Returns whether there is such a number. */
static bool label_number(const struct profile *profile, label_set_id labels, const char *key,
                         uint64_t *number)
{
    const struct pprof_label *label = profile_find_label(profile, labels, key);
    const bool is_there = label && !label->text && label->number >= 0;
    *number = is_there ? (uint64_t)label->number : 0;
    return is_there;
}

static struct export_task task_of(const struct profile *profile, label_set_id labels)
{
    uint64_t pid, tid;
    label_number(profile, labels, "pid", &pid);
    label_number(profile, labels, "tid", &tid);
    return (struct export_task){labels,
                                (uint32_t)pid,
                                (uint32_t)tid,
                                label_text(profile, labels, "comm"),
                                label_text(profile, labels, "thread"),
                                label_text(profile, labels, "container"),
                                time_kind_of_wait(profile, labels)};
}

static void read_tasks(struct export_source *source)
{
    const struct profile *profile = source->profile;
    source->tasks = xcalloc(profile->label_sets.count + 1, sizeof *source->tasks);
    source->has_labels = xcalloc(profile->label_sets.count + 1, sizeof *source->has_labels);
    for (label_set_id id = 0; id <= profile->label_sets.count; id++)
        source->tasks[id] = task_of(profile, id);
    vec_each (sample, &profile->samples)
        source->has_labels[sample->labels] = true;
}

static struct export_event event_of_total(const struct event_total *total)
{
    const bool is_time = total->is_clock || total->is_wait;
    return (struct export_event){.name = total->is_wait ? WAIT_EVENT : total->name,
                                 .type = total->is_wait    ? TYPE_OFF_CPU
                                         : total->is_clock ? TYPE_CPU
                                                           : total->name,
                                 .unit = is_time ? "nanoseconds" : "count",
                                 .period =
                                     total->is_wait ? 0 : (int64_t)MIN_OF(total->period, INT64_MAX),
                                 .is_wait = total->is_wait,
                                 .is_shown = true};
}

static void list_recorded_events(struct export_source *source)
{
    const struct replay_account *account = source->account;
    AUTO_FREE enum event_share *shares = sample_types_shares(account, source->measure.column);
    bool has_clock = false;
    for (size_t i = 0; i < account->events.count; i++) {
        const struct event_total *total = &account->events.items[i];
        struct export_event event = event_of_total(total);
        /* Two clocks of one type would be added up. */
        event.type = total->is_clock && has_clock ? total->name : event.type;
        has_clock |= total->is_clock && total->samples;
        if (!source->keeps_all_events) {
            event.type = source->measure.type;
            event.unit = source->measure.unit;
            event.is_shown = shares[i] != SHARE_NOTHING;
            event.is_counted = shares[i] == SHARE_COUNT;
            event.period = event.is_counted ? 1 : event.period;
        }
        vec_push(&source->events, event);
    }
}

/* A profile has two: its samples on a CPU, and its waits. */
static void list_profile_events(struct export_source *source)
{
    const struct measure *measure = &source->measure;
    const bool is_clock =
        text_equals(measure->unit, "nanoseconds") &&
        (text_equals(measure->type, TYPE_CPU) || text_equals(measure->type, TYPE_WALL));
    struct export_event event = {is_clock ? "cpu-clock" : measure->type, measure->type,
                                 measure->unit, measure->period, .is_shown = true};
    vec_push(&source->events, event);
    event.name = text_equals(measure->unit, "nanoseconds") ? WAIT_EVENT : event.name;
    event.is_wait = true;
    vec_push(&source->events, event);
    source->off_cpu = profile_find_type(source->profile, TYPE_OFF_CPU);
}

static struct error *check_positive(const struct export_source *source)
{
    vec_each (sample, &source->profile->samples)
        if (profile_values(source->profile, sample)[source->measure.column] < 0)
            return error_hint(error_new(ERROR_INPUT,
                                        "%s has negative values, which an export cannot use",
                                        source->name),
                              "it may be a difference already; export the two originals");
    return NULL;
}

/* Inlined frames multiply a stack, so that a small file could otherwise ask for endless output. */
static struct error *check_size(const struct export_source *source)
{
    uint64_t frames = 0, limit = LIMIT_REPORT_FRAMES;
    vec_each (sample, &source->profile->samples) {
        limit += (uint64_t)sample->depth * LIMIT_REPORT_FRAME_RATIO;
        for (uint32_t i = 0; i < sample->depth; i++)
            frames += profile_location(source->profile, sample->stack[i])->line_count;
        if (frames > limit)
            return error_hint(error_new(ERROR_LIMIT, "the stacks of %s have over %zu frames in all",
                                        source->name, LIMIT_REPORT_FRAMES),
                              "choose a part with --label, --pid or --comm");
    }
    return NULL;
}

static void find_times(struct export_source *source)
{
    const struct profile *profile = source->profile;
    source->start = source->account ? source->account->first_time : UINT64_MAX;
    source->end = source->account ? source->account->last_time : 0;
    for (label_set_id id = 1; !source->account && id <= profile->label_sets.count; id++) {
        uint64_t time;
        if (label_number(profile, id, "time", &time)) {
            source->start = MIN_OF(source->start, time);
            source->end = MAX_OF(source->end, time);
        }
    }
    source->start = MIN_OF(source->start, source->end);
    const uint64_t duration =
        MAX_OF(source->end - source->start, (uint64_t)MAX_OF(profile->duration_nanos, 0));
    source->start_date = profile->time_nanos > 0
                             ? (uint64_t)profile->time_nanos
                             : source->modified - MIN_OF(duration, source->modified);
}

struct error *export_open(struct export_source *source)
{
    TRY(export_check(source));
    TRY(check_positive(source));
    if (!source->spool)
        TRY(check_size(source));
    read_tasks(source);
    if (source->spool)
        list_recorded_events(source);
    else
        list_profile_events(source);
    find_times(source);
    return NULL;
}

static bool next_of_spool(struct export_source *source, struct export_sample *sample,
                          struct pprof_sample *stack)
{
    struct spooled_sample spooled;
    if (!spool_next(source->spool, &spooled, &stack->stack))
        return false;
    stack->depth = spooled.depth;
    const struct export_event *event =
        &source->events.items[source->account->total_of_event.items[spooled.event]];
    const uint64_t value = event->is_counted ? spooled.count : spooled.weight;
    *sample = (struct export_sample){&source->tasks[spooled.labels],
                                     event,
                                     .cpu = spooled.cpu,
                                     .time = spooled.time,
                                     .count = spooled.count,
                                     .value = MIN_OF(value, INT64_MAX),
                                     .has_time = spooled.has_time,
                                     .has_cpu = spooled.has_cpu && spooled.cpu <= INT32_MAX};
    return true;
}

static bool next_of_profile(struct export_source *source, struct export_sample *sample,
                            struct pprof_sample *stack)
{
    const struct profile *profile = source->profile;
    const struct pprof_sample *given;
    const int64_t *values;
    do {
        if (source->position == profile->samples.count)
            return false;
        given = &profile->samples.items[source->position++];
        values = profile_values(profile, given);
    } while (!values[source->measure.column]);
    source->stack.count = 0;
    vec_append(&source->stack, given->stack, given->depth);
    *stack = (struct pprof_sample){source->stack.items, given->depth};
    const bool is_wait = source->off_cpu != SIZE_MAX && values[source->off_cpu];
    const double count = measure_count(&source->measure, values);
    *sample =
        (struct export_sample){&source->tasks[given->labels], &source->events.items[is_wait],
                               .count = count > 0 && count < 0x1p63 ? (uint64_t)(count + 0.5) : 0,
                               .value = (uint64_t)values[source->measure.column]};
    uint64_t cpu;
    sample->has_time = label_number(profile, given->labels, "time", &sample->time);
    sample->has_cpu = label_number(profile, given->labels, "cpu", &cpu) && cpu <= INT32_MAX;
    sample->cpu = (uint32_t)cpu;
    return true;
}

bool export_next(struct export_source *source, struct export_sample *sample)
{
    struct pprof_sample stack = {0};
    while (source->spool ? next_of_spool(source, sample, &stack)
                         : next_of_profile(source, sample, &stack)) {
        if (!sample->event->is_shown || !source->has_labels[sample->task->labels])
            continue;
        frame_chooser_apply(source->chooser, &stack);
        if (source->filter->of_location && !stack_filter_keeps(source->filter, &stack))
            continue;
        sample->stack = stack.stack;
        sample->depth = stack.depth;
        source->given++;
        return true;
    }
    return false;
}

void export_rewind(struct export_source *source)
{
    source->position = 0;
    source->given = 0;
    if (source->spool)
        spool_rewind(source->spool);
}

struct error *export_check(struct export_source *source)
{
    return source->spool ? spool_check(source->spool) : NULL;
}

void export_source_deinit(struct export_source *source)
{
    free(source->tasks);
    free(source->has_labels);
    vec_free(&source->events);
    vec_free(&source->stack);
}

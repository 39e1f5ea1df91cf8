#include "converter/export/tracks.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"

/* A measure with no counts, such as bytes, is drawn as about this many samples. */
#define MADE_UP_SAMPLES 100000

struct track_reader {
    struct thread_tracks *tracks;
    struct table index;
    location_id waits[TIME_KIND_COUNT], no_stack;
    VEC(location_id) stack;
    /* Of the samples that are not waits. */
    double value, count;
};

static void track_reader_deinit(struct track_reader *reader)
{
    table_deinit(&reader->index);
    vec_free(&reader->stack);
}

static location_id add_marker(struct profile *profile, const char *name)
{
    const location_id id = profile_add_location(profile, 0, 0);
    profile_name_location(profile, profile_location(profile, id), name);
    return id;
}

static void add_markers(struct track_reader *reader, struct profile *profile)
{
    reader->no_stack = add_marker(profile, "[no stack]");
    reader->waits[TIME_SLEEPING] = add_marker(profile, "[off CPU: sleeping]");
    reader->waits[TIME_IO] = add_marker(profile, "[off CPU: io]");
    reader->waits[TIME_RUNNABLE] = add_marker(profile, "[off CPU: runnable]");
    reader->waits[TIME_OTHER_WAIT] = add_marker(profile, "[off CPU]");
}

/* Without its ID, a thread is known by its name. */
static struct thread_track *track_of(struct track_reader *reader, const struct export_task *task)
{
    const char *name = task->tid ? "" : task->thread_name;
    const uint32_t hash = hash_bytes(name, strlen(name), (uint64_t)task->pid << 32 | task->tid);
    table_each_match (position, &reader->index, hash) {
        struct thread_track *track = &reader->tracks->list.items[position];
        if (track->task->pid == task->pid && track->task->tid == task->tid &&
            (task->tid || text_equals(track->task->thread_name, name)))
            return track;
    }
    table_add(&reader->index, hash, reader->tracks->list.count);
    vec_push(&reader->tracks->list, (struct thread_track){task});
    return vec_last(&reader->tracks->list);
}

static void add_span(struct track_reader *reader, const struct export_sample *sample,
                     uint32_t order)
{
    const bool is_wait = sample->event->is_wait;
    reader->stack.count = 0;
    if (is_wait || !sample->depth)
        vec_push(&reader->stack,
                 is_wait ? reader->waits[sample->task->wait_kind] : reader->no_stack);
    vec_append(&reader->stack, sample->stack, sample->depth);
    struct thread_track *track = track_of(reader, sample->task);
    track->task = sample->task;
    vec_push(&track->spans,
             (struct track_span){.start = sample->has_time ? sample->time : UINT64_MAX,
                                 .value = sample->value,
                                 .count = sample->count,
                                 .stack = arena_copy(&reader->tracks->stacks, reader->stack.items,
                                                     reader->stack.count * sizeof(location_id)),
                                 .task = sample->task,
                                 .depth = (uint32_t)reader->stack.count,
                                 .cpu = sample->cpu,
                                 .order = order,
                                 .has_time = sample->has_time,
                                 .has_cpu = sample->has_cpu,
                                 .is_wait = is_wait});
    reader->tracks->has_cpus &= !is_wait && (sample->has_cpu || !sample->has_time);
    reader->value += is_wait ? 0 : (double)sample->value;
    reader->count += is_wait ? 0 : (double)sample->count;
}

static int compare_spans(const void *a, const void *b)
{
    const struct track_span *first = a, *second = b;
    return first->start != second->start ? COMPARE(first->start, second->start)
                                         : COMPARE(first->order, second->order);
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* An event that is no clock says nothing of time, so this goes by the samples' spacing. */
static uint64_t median_spacing(const struct thread_tracks *tracks)
{
    AUTO_VEC VEC(uint64_t) gaps = {0};
    vec_each (track, &tracks->list)
        for (size_t i = 1; i < track->spans.count && track->spans.items[i].has_time; i++)
            vec_push(&gaps, track->spans.items[i].start - track->spans.items[i - 1].start);
    vec_sort(&gaps, compare_numbers);
    return gaps.count ? gaps.items[gaps.count / 2] : 0;
}

static uint64_t whole_nanos(double nanos)
{
    return nanos < 0x1p62 ? (uint64_t)(nanos + 0.5) : (uint64_t)1 << 62;
}

static uint64_t sum_of(uint64_t a, uint64_t b)
{
    return a + MIN_OF(b, UINT64_MAX - a);
}

uint64_t track_span_end(const struct track_span *span, uint64_t start)
{
    return sum_of(start, span->length);
}

/* `usual` is the value of one sample. */
static uint64_t length_of(const struct thread_tracks *tracks, const struct track_span *span,
                          double usual)
{
    if (tracks->unit_nanos)
        return whole_nanos((double)span->value * (double)tracks->unit_nanos);
    const double samples =
        span->has_time && span->count ? (double)span->count : (double)span->value / usual;
    return whole_nanos(samples * (double)tracks->interval);
}

static void lay_out(const struct track_reader *reader, const struct export_source *source)
{
    struct thread_tracks *tracks = reader->tracks;
    tracks->start = source->start;
    vec_each (track, &tracks->list) {
        vec_sort(&track->spans, compare_spans);
        tracks->start = MIN_OF(tracks->start, track->spans.items[0].start);
    }
    const double usual =
        MAX_OF(reader->value / (reader->count > 0 ? reader->count : MADE_UP_SAMPLES), 1);
    if (!tracks->unit_nanos)
        tracks->interval = median_spacing(tracks);
    else if (reader->value > 0)
        tracks->interval = whole_nanos(usual * (double)tracks->unit_nanos);
    tracks->interval = tracks->interval ? tracks->interval : NANOS_PER_MILLI;
    vec_each (track, &tracks->list) {
        uint64_t end = tracks->start;
        vec_each (span, &track->spans) {
            span->start = span->has_time ? span->start : end;
            span->length = length_of(tracks, span, usual);
            end = track_span_end(span, span->start);
            track->length = sum_of(track->length, span->length);
        }
    }
}

static struct track_frame describe(const struct profile *profile,
                                   const struct pprof_location *location)
{
    const enum code_kind kind = code_kind_of(export_path_of(profile, location));
    const struct pprof_function *function =
        profile_function(profile, location->line_count ? location->lines[0].function : 0);
    if (kind == CODE_SCRIPT)
        return (struct track_frame){TRACK_SCRIPT, function ? function->start_line : 0};
    if (code_is_in_host_kernel(kind))
        return (struct track_frame){TRACK_KERNEL};
    if (profile_location_is_marker(profile, location, FRAME_LOST) ||
        profile_location_is_marker(profile, location, FRAME_TRUNCATED))
        return (struct track_frame){TRACK_MARKER};
    return (struct track_frame){kind == CODE_ANONYMOUS ? TRACK_GENERATED : TRACK_NATIVE};
}

/* The reader's markers are the last locations, and the waits the last of those. */
static void index_frames(const struct track_reader *reader, const struct profile *profile)
{
    struct thread_tracks *tracks = reader->tracks;
    SCOPED(code_source_deinit) struct code_source source = {.profile = profile};
    tracks->first_frame = xcalloc(profile->locations.count + 2, sizeof *tracks->first_frame);
    for (location_id id = 1; id <= profile->locations.count; id++) {
        const struct pprof_location *location = profile_location(profile, id);
        code_add_location(&tracks->code, &source, location, &tracks->of_locations);
        tracks->first_frame[id + 1] = (uint32_t)tracks->of_locations.count;
        struct track_frame frame = describe(profile, location);
        if (id >= reader->no_stack)
            frame.kind = id == reader->no_stack ? TRACK_MARKER : TRACK_WAIT;
        while (tracks->frames.count < tracks->code.frames.count)
            vec_push(&tracks->frames, frame);
    }
}

struct error *tracks_read(struct export_source *source, struct thread_tracks *tracks)
{
    SCOPED(track_reader_deinit) struct track_reader reader = {tracks};
    add_markers(&reader, source->profile);
    tracks->unit_nanos = export_unit_nanos(source->measure.unit);
    tracks->has_cpus = true;
    for (struct export_sample sample; export_next(source, &sample);)
        add_span(&reader, &sample, (uint32_t)source->given);
    TRY(export_check(source));
    lay_out(&reader, source);
    index_frames(&reader, source->profile);
    return NULL;
}

void tracks_frames(const struct thread_tracks *tracks, const struct track_span *span,
                   code_frame_list *frames)
{
    frames->count = 0;
    for (uint32_t i = span->depth; i-- > 0;) {
        const uint32_t *range = &tracks->first_frame[span->stack[i]];
        for (uint32_t position = range[1]; position-- > range[0];)
            vec_push(frames, tracks->of_locations.items[position]);
    }
}

const char *track_name(const struct thread_track *track)
{
    const struct export_task *task = track->task;
    return *task->thread_name    ? task->thread_name
           : *task->process_name ? task->process_name
                                 : "[unknown]";
}

void tracks_deinit(struct thread_tracks *tracks)
{
    vec_each (track, &tracks->list)
        vec_free(&track->spans);
    vec_free(&tracks->list);
    code_index_deinit(&tracks->code);
    vec_free(&tracks->frames);
    vec_free(&tracks->of_locations);
    free(tracks->first_frame);
    arena_deinit(&tracks->stacks);
}

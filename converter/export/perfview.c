/*
 * The text that PerfView's LinuxPerfScriptEventParser reads.
 *
 * PerfView ignores periods, and weighs a sample by the time until the next one on its CPU. So each
 * sample is followed, as it ends, by the next one or by one of the idle task. Where CPUs are not
 * known, or waits would overlap on them, each thread gets a CPU of its own.
 */
#include "converter/export/script_text.h"
#include "converter/export/tracks.h"
#include "converter/export/writers.h"
#include "lib/base/clock.h"

/* Any other name might be taken for one of the scheduler's events. */
#define EVENT "cpu-clock"

struct lane_entry {
    uint64_t time;
    uint64_t lane;
    size_t order;
    const struct track_span *span; /* NULL for the idle task. */
};
typedef VEC(struct lane_entry) lane_entries;

static int compare_by_time(const void *a, const void *b)
{
    const struct lane_entry *first = a, *second = b;
    return first->time != second->time ? COMPARE(first->time, second->time)
                                       : COMPARE(first->order, second->order);
}

static int compare_by_lane(const void *a, const void *b)
{
    const struct lane_entry *first = a, *second = b;
    return first->lane != second->lane ? COMPARE(first->lane, second->lane) : compare_by_time(a, b);
}

static uint64_t first_free_lane(const struct thread_tracks *tracks)
{
    uint64_t lane = 0;
    vec_each (track, &tracks->list)
        vec_each (span, &track->spans)
            lane = tracks->has_cpus && span->has_cpu ? MAX_OF(lane, span->cpu + 1ULL) : lane;
    return lane;
}

static lane_entries assign_lanes(const struct thread_tracks *tracks)
{
    lane_entries entries = {0};
    uint64_t own_lane = first_free_lane(tracks);
    /* PerfView takes a first time of 0 for none. */
    const uint64_t shift = tracks->start ? 0 : NANOS_PER_SECOND;
    vec_each (track, &tracks->list) {
        vec_each (span, &track->spans)
            vec_push(&entries,
                     (struct lane_entry){span->start + shift,
                                         tracks->has_cpus && span->has_cpu ? span->cpu : own_lane,
                                         entries.count, span});
        own_lane++;
    }
    vec_sort(&entries, compare_by_lane);
    return entries;
}

/* A sample that is nearly on time moves to the end of the last, so that no weight is lost. */
static lane_entries close_bursts(const lane_entries *samples)
{
    lane_entries entries = {0};
    bool is_in_burst = false;
    uint64_t end = 0;
    vec_each (sample, samples) {
        const uint64_t start = is_in_burst ? end : sample->time;
        vec_push(&entries, (struct lane_entry){start, sample->lane, entries.count, sample->span});
        end = track_span_end(sample->span, start);
        is_in_burst = sample != vec_last(samples) && sample[1].lane == sample->lane &&
                      sample[1].time - MIN_OF(end, sample[1].time) <=
                          MIN_OF(sample->span->length, sample[1].span->length) / 2;
        if (!is_in_burst)
            vec_push(&entries, (struct lane_entry){end, sample->lane, entries.count});
    }
    vec_sort(&entries, compare_by_time);
    return entries;
}

/* The name is the process's, since PerfView puts threads under it. */
static void write_entry(struct script_text *text, const struct lane_entry *entry)
{
    struct script_heading heading = {
        "swapper",           EVENT,      .cpu = (uint32_t)entry->lane, .has_cpu = true,
        .time = entry->time, .period = 1};
    const struct track_span *span = entry->span;
    if (span) {
        const struct export_task *task = span->task;
        heading.name =
            script_text_word(text, *task->process_name ? task->process_name : task->thread_name);
        heading.pid = task->pid;
        heading.tid = task->tid ? task->tid : task->pid;
        heading.period = MIN_OF(span->length, INT32_MAX);
    }
    script_text_write(text, &heading, span ? span->stack : NULL, span ? span->depth : 0);
}

struct error *perfview_write(struct export_source *source, struct output *output)
{
    SCOPED(tracks_deinit) struct thread_tracks tracks = {0};
    TRY(tracks_read(source, &tracks));
    AUTO_VEC lane_entries samples = assign_lanes(&tracks);
    AUTO_VEC lane_entries entries = close_bursts(&samples);
    SCOPED(script_text_deinit)
    struct script_text text = {source->profile, output, .is_for_perfview = true};
    vec_each (entry, &entries)
        write_entry(&text, entry);
    return NULL;
}

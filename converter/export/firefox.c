/*
 * The Firefox Profiler's Gecko format, version 24, which it upgrades on loading.
 *
 * Its samples have no weights, so a span is repeated once for each interval that it lasts. Each
 * thread has tables of its own.
 */
#include <inttypes.h>

#include "converter/export/tracks.h"
#include "converter/export/writers.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

/* In the order of enum track_frame_kind. The grey one is the default. */
static const struct {
    const char *name, *colour;
} categories[] = {{"Other", "grey"},    {"Native", "blue"},     {"Kernel", "orange"},
                  {"Script", "yellow"}, {"Generated", "green"}, {"Waiting", "lightblue"}};

/* Numbers in these maps are positions plus one. */
struct gecko_thread {
    const struct thread_tracks *tracks;
    struct output *output;
    uint64_t interval;
    struct map frame_numbers; /* From a code frame. */
    struct map stack_numbers; /* From a stack's number and a frame's. */
    code_frame_list frames, scratch;
    byte_buffer stack_rows;
    struct string_pool strings;
};

static void gecko_thread_deinit(struct gecko_thread *thread)
{
    map_deinit(&thread->frame_numbers);
    map_deinit(&thread->stack_numbers);
    vec_free(&thread->frames);
    vec_free(&thread->scratch);
    vec_free(&thread->stack_rows);
    pool_deinit(&thread->strings);
}

static double millis(uint64_t nanos)
{
    return (double)nanos / NANOS_PER_MILLI;
}

static uintptr_t frame_number(struct gecko_thread *thread, code_frame_id frame)
{
    const uintptr_t known = (uintptr_t)map_get(&thread->frame_numbers, frame);
    if (known)
        return known;
    vec_push(&thread->frames, frame);
    map_put(&thread->frame_numbers, frame, (void *)(uintptr_t)thread->frames.count);
    return thread->frames.count;
}

static size_t add_stack_row(struct gecko_thread *thread, size_t prefix, size_t frame)
{
    buffer_print(&thread->stack_rows, thread->stack_rows.count ? "," : "");
    if (prefix)
        buffer_printf(&thread->stack_rows, "[%zu,%zu]", prefix - 1, frame - 1);
    else
        buffer_printf(&thread->stack_rows, "[null,%zu]", frame - 1);
    return thread->stack_numbers.count + 1;
}

static size_t stack_position(struct gecko_thread *thread, const struct track_span *span)
{
    tracks_frames(thread->tracks, span, &thread->scratch);
    uintptr_t stack = 0;
    vec_each (frame, &thread->scratch) {
        const uint64_t key = (uint64_t)stack << 32 | *frame;
        const uintptr_t known = (uintptr_t)map_get(&thread->stack_numbers, key);
        stack = known ? known : add_stack_row(thread, stack, frame_number(thread, *frame));
        if (!known)
            map_put(&thread->stack_numbers, key, (void *)stack);
    }
    return stack - 1;
}

/* What is left of an interval goes to the next span of its kind, so that totals stay right. */
static uint64_t repeats_of(const struct gecko_thread *thread, const struct track_span *span,
                           uint64_t *left_over)
{
    if (span->has_time && !span->is_wait && span->count == 1 &&
        thread->interval == thread->tracks->interval)
        return 1;
    const uint64_t length = span->length + *left_over;
    *left_over = length % thread->interval;
    return length / thread->interval;
}

static void write_samples(struct gecko_thread *thread, const struct thread_track *track)
{
    output_print(thread->output,
                 "\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"eventDelay\":2},\"data\":[");
    uint64_t left_over[2] = {thread->interval / 2, thread->interval / 2}, time = 0;
    const char *comma = "";
    vec_each (span, &track->spans) {
        const uint64_t repeats = repeats_of(thread, span, &left_over[span->is_wait]);
        const size_t stack = repeats ? stack_position(thread, span) : 0;
        for (uint64_t i = 0; i < repeats; i++, comma = ",") {
            time = MAX_OF(time, span->start - thread->tracks->start + span->length / repeats * i);
            output_printf(thread->output, "%s[%zu,%.6f,0]", comma, stack, millis(time));
        }
    }
    output_print(thread->output, "]},\n");
}

/* These keep each wait's exact times, however short it is. */
static void write_markers(struct gecko_thread *thread, const struct thread_track *track)
{
    const struct thread_tracks *tracks = thread->tracks;
    output_print(thread->output, "\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,"
                                 "\"endTime\":2,\"phase\":3,\"category\":4,\"data\":5},\"data\":[");
    const char *comma = "";
    vec_each (span, &track->spans) {
        if (!span->is_wait || !span->has_time || !tracks->unit_nanos)
            continue;
        const code_frame_id leaf = tracks->of_locations.items[tracks->first_frame[span->stack[0]]];
        const char *name = code_text(&tracks->code, code_function_at(&tracks->code, leaf)->name);
        const uint64_t start = span->start - tracks->start;
        output_printf(thread->output, "%s[%" PRIu32 ",%.6f,%.6f,1,%d,null]", comma,
                      pool_intern(&thread->strings, name), millis(start),
                      millis(track_span_end(span, start)), TRACK_WAIT);
        comma = ",";
    }
    output_print(thread->output, "]},\n");
}

/* The profiler parses this: "NAME (in BINARY)", or for a script "NAME (FILE:LINE)". */
static string_id location_string(struct gecko_thread *thread, code_frame_id id)
{
    const struct code_index *code = &thread->tracks->code;
    const struct code_function *function = code_function_at(code, id);
    const struct track_frame *frame = &thread->tracks->frames.items[id];
    const bool is_script = frame->kind == TRACK_SCRIPT;
    /* Its patterns stop at the end of a line, and at a bracket in the place. */
    AUTO_FREE char *name = text_printable(code_text(code, function->name));
    AUTO_FREE char *place = text_printable(
        code_text(code, is_script && function->file ? function->file : function->binary));
    for (char *at = place; (at = strpbrk(at, "()"));)
        *at = '_';
    const bool is_bare = frame->kind == TRACK_MARKER || frame->kind == TRACK_WAIT;
    AUTO_FREE char *text =
        is_script ? xasprintf("%s (%s:%" PRId64 ")", name, place, MAX_OF(frame->first_line, 0))
        : is_bare ? xstrdup(name)
                  : xasprintf("%s (in %s)", name, *place ? place : "[unknown]");
    return pool_intern(&thread->strings, text);
}

static void write_frames(struct gecko_thread *thread)
{
    output_print(thread->output, "\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,"
                                 "\"innerWindowID\":2,\"implementation\":3,\"line\":4,\"column\":5,"
                                 "\"category\":6,\"subcategory\":7},\"data\":[");
    vec_each (id, &thread->frames) {
        const struct code_frame *frame = &thread->tracks->code.frames.items[*id];
        const enum track_frame_kind kind = thread->tracks->frames.items[*id].kind;
        AUTO_FREE char *line =
            frame->line > 0 ? xasprintf("%" PRId64, frame->line) : xstrdup("null");
        output_printf(thread->output, "%s[%" PRIu32 ",%s,0,null,%s,null,%d,%d]",
                      id == thread->frames.items ? "" : ",", location_string(thread, *id),
                      kind == TRACK_WAIT ? "true" : "false", line, kind, frame->is_inlined);
    }
    output_print(thread->output, "]},\n");
}

static void write_tables(struct gecko_thread *thread)
{
    write_frames(thread);
    output_print(thread->output,
                 "\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[");
    output_print(thread->output, buffer_text(&thread->stack_rows));
    output_print(thread->output, "]},\n\"stringTable\":[");
    for (string_id id = 0; id < pool_count(&thread->strings); id++) {
        output_print(thread->output, id ? "," : "");
        json_write_text(thread->output, pool_text(&thread->strings, id));
    }
    output_print(thread->output, "]");
}

/* The profiler needs a distinct ID for each thread, so one that has none gets one above Linux's. */
static void write_thread(const struct thread_tracks *tracks, const struct thread_track *track,
                         uint64_t interval, struct output *output)
{
    SCOPED(gecko_thread_deinit) struct gecko_thread thread = {tracks, output, interval};
    const struct export_task *task = track->task;
    const uint64_t tid =
        task->tid ? task->tid : 1000000000U + (uint64_t)(track - tracks->list.items);
    output_print(output, "{\"name\":");
    json_write_text(output, track_name(track));
    output_print(output, ",\"processName\":");
    json_write_text(output, *task->process_name ? task->process_name : track_name(track));
    output_printf(output,
                  ",\"processType\":\"default\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu64
                  ",\"registerTime\":0,\"unregisterTime\":null,\n",
                  task->pid, tid);
    write_samples(&thread, track);
    write_markers(&thread, track);
    write_tables(&thread);
    output_print(output, "}");
}

/* Many threads that wait for long would otherwise fill a browser's memory. */
static uint64_t choose_interval(const struct thread_tracks *tracks)
{
    double repeated = 0;
    vec_each (track, &tracks->list)
        vec_each (span, &track->spans)
            if (span->is_wait || !span->has_time || span->count != 1)
                repeated += (double)span->length;
    const double least = MIN_OF(repeated / LIMIT_REPEATED_SAMPLES, 0x1p62);
    return MAX_OF(tracks->interval, (uint64_t)least);
}

static void write_meta(const struct export_source *source, const struct thread_tracks *tracks,
                       uint64_t interval, struct output *output)
{
    output_printf(output,
                  "\"meta\":{\"version\":24,\"interval\":%.6f,\"startTime\":%.3f,"
                  "\"shutdownTime\":null,\"processType\":0,\"stackwalk\":1,\"debug\":0,"
                  "\"gcpoison\":0,\"asyncstack\":0,\"presymbolicated\":true,"
                  "\"markerSchema\":[],\"product\":",
                  millis(interval),
                  millis(source->start_date) - millis(source->start - tracks->start));
    json_write_text(output, path_base_name(source->name));
    output_print(output, ",\"categories\":[");
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        output_printf(output,
                      "%s{\"name\":\"%s\",\"color\":\"%s\","
                      "\"subcategories\":[\"Other\",\"Inlined\"]}",
                      i ? "," : "", categories[i].name, categories[i].colour);
    output_print(output, "]}");
}

struct error *firefox_write(struct export_source *source, struct output *output)
{
    SCOPED(tracks_deinit) struct thread_tracks tracks = {0};
    TRY(tracks_read(source, &tracks));
    const uint64_t interval = choose_interval(&tracks);
    output_print(output, "{");
    write_meta(source, &tracks, interval, output);
    output_print(output, ",\n\"libs\":[],\"pausedRanges\":[],\"processes\":[],\"threads\":[");
    vec_each (track, &tracks.list) {
        output_print(output, track == tracks.list.items ? "\n" : ",\n");
        write_thread(&tracks, track, interval, output);
    }
    output_print(output, "]}\n");
    return NULL;
}

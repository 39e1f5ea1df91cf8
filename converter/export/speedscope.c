/* speedscope's own JSON, with a sampled profile for each thread. */
#include <inttypes.h>

#include "converter/export/tracks.h"
#include "converter/export/writers.h"
#include "lib/base/json.h"
#include "lib/base/text.h"

struct speedscope_writer {
    const struct thread_tracks *tracks;
    struct output *output;
    const char *unit;
    /* Frames are functions, since speedscope would show each line of one apart. */
    uint32_t *numbers;    /* By function: its position in `used`, plus one. */
    code_frame_list used; /* The first frame of each. */
    code_frame_list stack;
};

static void speedscope_writer_deinit(struct speedscope_writer *writer)
{
    free(writer->numbers);
    vec_free(&writer->used);
    vec_free(&writer->stack);
}

static void write_stack(struct speedscope_writer *writer, const struct track_span *span)
{
    tracks_frames(writer->tracks, span, &writer->stack);
    vec_each (frame, &writer->stack) {
        uint32_t *number = &writer->numbers[writer->tracks->code.frames.items[*frame].function];
        if (!*number) {
            vec_push(&writer->used, *frame);
            *number = (uint32_t)writer->used.count;
        }
        output_printf(writer->output, "%c%" PRIu32, frame == writer->stack.items ? '[' : ',',
                      *number - 1);
    }
    output_print(writer->output, "]");
}

/*
 * Samples have no times there, and follow each other. An empty stack counts as idle, so one fills
 * each gap that is more than the clock's jitter.
 */
static uint64_t gap_before(const struct thread_tracks *tracks, const struct track_span *span,
                           uint64_t reached)
{
    const uint64_t gap = span->start - MIN_OF(reached, span->start);
    return tracks->unit_nanos && gap >= tracks->interval ? gap : 0;
}

static void write_track(struct speedscope_writer *writer, const struct thread_track *track)
{
    const struct thread_tracks *tracks = writer->tracks;
    struct output *output = writer->output;
    const uint32_t id = track->task->tid ? track->task->tid : track->task->pid;
    AUTO_FREE char *name =
        id ? xasprintf("%s (%" PRIu32 ")", track_name(track), id) : xstrdup(track_name(track));
    output_print(output, "{\"type\":\"sampled\",\"name\":");
    json_write_text(output, name);
    output_printf(output, ",\"unit\":\"%s\",\"samples\":[", writer->unit);
    AUTO_VEC byte_buffer weights = {0};
    uint64_t reached = tracks->start;
    double total = 0;
    vec_each (span, &track->spans) {
        const char *comma = span == track->spans.items ? "" : ",";
        const uint64_t gap = gap_before(tracks, span, reached);
        const uint64_t weight = tracks->unit_nanos ? span->length : span->value;
        output_printf(output, "%s%s", comma, gap ? "[]," : "");
        write_stack(writer, span);
        buffer_print(&weights, comma);
        if (gap)
            buffer_printf(&weights, "%" PRIu64 ",", gap);
        buffer_printf(&weights, "%" PRIu64, weight);
        reached = track_span_end(span, reached + gap);
        total += (double)gap + (double)weight;
    }
    output_print(output, "],\"weights\":[");
    output_print(output, buffer_text(&weights));
    output_printf(output, "],\"startValue\":0,\"endValue\":%.0f}", total);
}

/* A frame has no kind there, so its name tells. */
static void write_frame(const struct speedscope_writer *writer, code_frame_id id)
{
    const struct code_index *code = &writer->tracks->code;
    const struct code_function *function = code_function_at(code, id);
    const struct track_frame *frame = &writer->tracks->frames.items[id];
    const char *mark = frame->kind == TRACK_KERNEL   ? "[kernel]"
                       : frame->kind == TRACK_SCRIPT ? code_text(code, function->binary)
                                                     : "";
    AUTO_FREE char *name =
        xasprintf("%s%s%s", code_text(code, function->name), *mark ? " " : "", mark);
    output_print(writer->output, "{\"name\":");
    json_write_text(writer->output, name);
    if (function->file || function->binary) {
        output_print(writer->output, ",\"file\":");
        json_write_text(writer->output,
                        code_text(code, function->file ? function->file : function->binary));
    }
    if (frame->first_line > 0)
        output_printf(writer->output, ",\"line\":%" PRId64, frame->first_line);
    output_print(writer->output, "}");
}

static size_t longest_track(const struct thread_tracks *tracks)
{
    size_t longest = 0;
    for (size_t i = 1; i < tracks->list.count; i++)
        longest = tracks->list.items[i].length > tracks->list.items[longest].length ? i : longest;
    return longest;
}

struct error *speedscope_write(struct export_source *source, struct output *output)
{
    SCOPED(tracks_deinit) struct thread_tracks tracks = {0};
    TRY(tracks_read(source, &tracks));
    const char *unit = tracks.unit_nanos                            ? "nanoseconds"
                       : text_equals(source->measure.unit, "bytes") ? "bytes"
                                                                    : "none";
    SCOPED(speedscope_writer_deinit)
    struct speedscope_writer writer = {&tracks, output, unit,
                                       xcalloc(tracks.code.functions.count, sizeof(uint32_t))};
    output_printf(output,
                  "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                  "\"exporter\":\"perfport@%s\",\"activeProfileIndex\":%zu,\"name\":",
                  source->version, longest_track(&tracks));
    json_write_text(output, path_base_name(source->name));
    output_print(output, ",\"profiles\":[");
    vec_each (track, &tracks.list) {
        output_print(output, track == tracks.list.items ? "\n" : ",\n");
        write_track(&writer, track);
    }
    output_print(output, "],\"shared\":{\"frames\":[");
    vec_each (frame, &writer.used) {
        output_print(output, frame == writer.used.items ? "\n" : ",\n");
        write_frame(&writer, *frame);
    }
    output_print(output, "]}}\n");
    return NULL;
}

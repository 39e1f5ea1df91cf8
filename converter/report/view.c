#include "converter/report/view.h"

#include <math.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

static void index_locations(struct profile_view *view)
{
    const struct profile *profile = view->profile;
    SCOPED(code_source_deinit) struct code_source source = {.profile = profile};
    view->first_frame = xcalloc(profile->locations.count + 2, sizeof *view->first_frame);
    vec_push(&view->frames, code_add_empty_stack(view->code));
    for (location_id id = 1; id <= profile->locations.count; id++) {
        view->first_frame[id] = (uint32_t)view->frames.count;
        code_add_location(view->code, &source, profile_location(profile, id), &view->frames);
    }
    view->first_frame[profile->locations.count + 1] = (uint32_t)view->frames.count;
}

/* Inlined frames multiply a stack, so that a small file could otherwise ask for endless work. */
static struct error *check_size(const struct profile_view *view)
{
    uint64_t frames = 0, limit = LIMIT_REPORT_FRAMES;
    vec_each (sample, &view->profile->samples) {
        limit += (uint64_t)sample->depth * LIMIT_REPORT_FRAME_RATIO;
        for (uint32_t i = 0; i < sample->depth; i++)
            frames += view->first_frame[sample->stack[i] + 1] - view->first_frame[sample->stack[i]];
        if (frames > limit)
            return error_hint(error_new(ERROR_LIMIT, "the stacks of %s have over %zu frames in all",
                                        view->name, LIMIT_REPORT_FRAMES),
                              "choose a part with --label, --pid or --comm");
    }
    return NULL;
}

static void append_location(const struct profile_view *view, location_id location,
                            code_frame_list *frames)
{
    const uint32_t first = view->first_frame[location], end = view->first_frame[location + 1];
    vec_reserve(frames, end - first);
    for (uint32_t i = first; i < end; i++)
        frames->items[frames->count++] = view->frames.items[i];
}

void view_frames(const struct profile_view *view, const struct pprof_sample *sample,
                 code_frame_list *frames)
{
    frames->count = 0;
    for (uint32_t i = 0; i < sample->depth; i++)
        append_location(view, sample->stack[i], frames);
    if (!sample->depth)
        append_location(view, 0, frames);
}

void weight_sum_add(struct weight_sum *sum, struct weight_sum more)
{
    sum->weight = value_add(sum->weight, more.weight);
    sum->count += more.count;
    sum->squares += more.squares;
}

struct weight_sum view_sum_of(const struct profile_view *view, const struct pprof_sample *sample)
{
    const int64_t weight = view_weight(view, sample);
    const double count = measure_count(&view->measure, profile_values(view->profile, sample));
    return (struct weight_sum){weight, count, (double)weight * (double)weight / MAX_OF(count, 1)};
}

static void add_leaf(struct profile_view *view, code_frame_id leaf, struct weight_sum sum)
{
    const struct code_frame *frame = &view->code->frames.items[leaf];
    const enum function_kind kind = view->code->functions.items[frame->function].kind;
    const double magnitude = fabs((double)sum.weight);
    weight_sum_add(&view->functions.items[frame->function].self, sum);
    weight_sum_add(&view->all, sum);
    view->magnitude += magnitude;
    view->has_negative_values |= sum.weight < 0;
    if (kind == FUNCTION_LOST)
        view->quality.lost += magnitude;
    else
        weight_sum_add(&view->seen, sum);
    if (kind == FUNCTION_UNNAMED || kind == FUNCTION_TRUNCATED)
        view->quality.unnamed_self += magnitude;
    if (frame->line)
        view->quality.self_with_lines += magnitude;
}

/* `last_visits` holds, for each function, the number of the last stack that had it. */
static void add_stack(struct profile_view *view, const code_frame_list *frames,
                      struct weight_sum sum, uint32_t number, uint32_t *last_visits)
{
    /* Inlined frames do not count, so that the share of frames is the one that symbolize gives. */
    size_t of_kind[FUNCTION_KIND_COUNT] = {0};
    vec_each (id, frames) {
        const struct code_frame *frame = &view->code->frames.items[*id];
        const code_function_id function = frame->function;
        of_kind[view->code->functions.items[function].kind] += !frame->is_inlined;
        if (last_visits[function] != number)
            weight_sum_add(&view->functions.items[function].total, sum);
        last_visits[function] = number;
    }
    const double magnitude = fabs((double)sum.weight);
    view->quality.frames +=
        magnitude * (double)(of_kind[FUNCTION_NAMED] + of_kind[FUNCTION_UNNAMED]);
    view->quality.unnamed_frames += magnitude * (double)of_kind[FUNCTION_UNNAMED];
    if (of_kind[FUNCTION_TRUNCATED])
        view->quality.truncated += magnitude;
    add_leaf(view, frames->items[0], sum);
}

struct error *view_build(struct profile_view *view)
{
    index_locations(view);
    TRY(check_size(view));
    const size_t function_count = view->code->functions.count;
    view->functions.items = xcalloc(function_count, sizeof *view->functions.items);
    view->functions.count = view->functions.capacity = function_count;
    AUTO_FREE uint32_t *last_visits = xcalloc(function_count, sizeof *last_visits);
    AUTO_VEC code_frame_list frames = {0};
    uint32_t number = 0;
    vec_each (sample, &view->profile->samples) {
        if (!view_weight(view, sample))
            continue;
        view_frames(view, sample, &frames);
        add_stack(view, &frames, view_sum_of(view, sample), ++number, last_visits);
    }
    return NULL;
}

void view_deinit(struct profile_view *view)
{
    vec_free(&view->functions);
    vec_free(&view->frames);
    free(view->first_frame);
}

struct function_sums view_sums(const struct profile_view *view, code_function_id function)
{
    return function < view->functions.count ? view->functions.items[function]
                                            : (struct function_sums){0};
}

struct error *view_require_positive(const struct profile_view *view, const char *purpose)
{
    if (!view->has_negative_values)
        return NULL;
    return error_hint(
        error_new(ERROR_INPUT, "%s has negative values, which %s cannot use", view->name, purpose),
        "it may be a difference already: report's top and json formats show it, and "
        "perfport diff compares the two originals");
}

double view_named_percent(const struct profile_view *view)
{
    const double seen = view->magnitude - view->quality.lost;
    return percent_of(seen - view->quality.unnamed_self, seen);
}

char *view_describe_total(const struct profile_view *view)
{
    const struct measure *measure = &view->measure;
    byte_buffer text = {0};
    buffer_printf(&text, "%s %s", measure_amount(measure, view->all.weight).text, measure->type);
    const bool is_count =
        measure->count_source == COUNTS_IN_COLUMN && measure->count_column == measure->column;
    if (measure->count_source != COUNTS_UNKNOWN && !is_count)
        buffer_printf(&text, " in %.0f sample%s", view->all.count, view->all.count == 1 ? "" : "s");
    if (view->unfiltered_magnitude > 0)
        buffer_printf(&text, ", which is %.1f%% of the whole",
                      percent_of(view->magnitude, view->unfiltered_magnitude));
    return buffer_take_text(&text);
}

char *view_describe_quality(const struct profile_view *view)
{
    const struct view_quality *quality = &view->quality;
    return xasprintf("%.1f%% unnamed (%.1f%% of all frames), %.1f%% truncated, %.1f%% lost",
                     percent_of(quality->unnamed_self, view->magnitude),
                     percent_of(quality->unnamed_frames, quality->frames),
                     percent_of(quality->truncated, view->magnitude),
                     percent_of(quality->lost, view->magnitude));
}

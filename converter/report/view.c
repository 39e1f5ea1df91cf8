#include "converter/report/view.h"

#include "converter/report/view_sums.h"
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
    uint64_t frames = 0, limit = LIMIT_REPORT_FRAMES, widest = 0, depths = 0;
    vec_each (location, &view->profile->locations)
        widest = MAX_OF(widest, location->line_count);
    vec_each (sample, &view->profile->samples)
        depths += sample->depth;
    if (widest <= LIMIT_REPORT_FRAME_RATIO || depths <= limit / (widest - LIMIT_REPORT_FRAME_RATIO))
        return NULL;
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

struct weight_sum view_sum_of(const struct profile_view *view, const struct pprof_sample *sample)
{
    const int64_t weight = view_weight(view, sample);
    const double count = measure_count(&view->measure, profile_values(view->profile, sample));
    return (struct weight_sum){weight, count, (double)weight * (double)weight / MAX_OF(count, 1)};
}

struct error *view_build(struct profile_view *view)
{
    index_locations(view);
    TRY(check_size(view));
    view_add_up(view);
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

#include "converter/report/view.h"

#include <math.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

static void index_locations(struct view *view)
{
    const struct profile *profile = view->profile;
    SCOPED(code_source_deinit) struct code_source source = {.profile = profile};
    view->first_site = xcalloc(profile->locations.count + 2, sizeof *view->first_site);
    vec_push(&view->sites, code_add_empty_stack(view->code));
    for (location_id id = 1; id <= profile->locations.count; id++) {
        view->first_site[id] = (uint32_t)view->sites.count;
        code_add_location(view->code, &source, profile_location(profile, id), &view->sites);
    }
    view->first_site[profile->locations.count + 1] = (uint32_t)view->sites.count;
}

/* Inlined frames multiply a stack, so that a small file could otherwise ask for endless work. */
static struct error *check_size(const struct view *view)
{
    uint64_t frames = 0;
    vec_each (sample, &view->profile->samples) {
        for (uint32_t i = 0; i < sample->depth; i++)
            frames += view->first_site[sample->stack[i] + 1] - view->first_site[sample->stack[i]];
        if (frames > LIMIT_REPORT_FRAMES)
            return error_hint(error_new(ERROR_LIMIT, "the stacks of %s have over %zu frames in all",
                                        view->name, LIMIT_REPORT_FRAMES),
                              "choose a part with --label, --pid or --comm");
    }
    return NULL;
}

static void append_location(const struct view *view, location_id location, site_list *frames)
{
    const uint32_t first = view->first_site[location], end = view->first_site[location + 1];
    vec_reserve(frames, end - first);
    for (uint32_t i = first; i < end; i++)
        frames->items[frames->count++] = view->sites.items[i];
}

void view_frames(const struct view *view, const struct sample *sample, site_list *frames)
{
    frames->count = 0;
    for (uint32_t i = 0; i < sample->depth; i++)
        append_location(view, sample->stack[i], frames);
    if (!sample->depth)
        append_location(view, 0, frames);
}

static void sum_add(struct sum *sum, struct sum more)
{
    sum->weight = value_add(sum->weight, more.weight);
    sum->count += more.count;
    sum->squares += more.squares;
}

static struct sum sum_of(const struct view *view, const struct sample *sample)
{
    const int64_t weight = view_weight(view, sample);
    const double count = measure_count(&view->measure, profile_values(view->profile, sample));
    return (struct sum){weight, count, (double)weight * (double)weight / MAX_OF(count, 1)};
}

static void add_leaf(struct view *view, site_id leaf, struct sum sum)
{
    const struct site *site = &view->code->sites.items[leaf];
    const enum routine_kind kind = view->code->routines.items[site->routine].kind;
    const double magnitude = fabs((double)sum.weight);
    sum_add(&view->routines.items[site->routine].self, sum);
    sum_add(&view->all, sum);
    view->magnitude += magnitude;
    view->has_negative_values |= sum.weight < 0;
    if (kind == ROUTINE_LOST)
        view->quality.lost += magnitude;
    else
        sum_add(&view->seen, sum);
    if (kind == ROUTINE_UNNAMED || kind == ROUTINE_TRUNCATED)
        view->quality.unnamed_self += magnitude;
    if (site->line)
        view->quality.self_with_lines += magnitude;
}

/* `last_visits` holds, for each routine, the number of the last stack that had it. */
static void add_stack(struct view *view, const site_list *frames, struct sum sum, uint32_t number,
                      uint32_t *last_visits)
{
    /* Inlined frames do not count, so that the share of frames is the one that symbolize gives. */
    size_t of_kind[ROUTINE_KIND_COUNT] = {0};
    vec_each (frame, frames) {
        const struct site *site = &view->code->sites.items[*frame];
        const routine_id routine = site->routine;
        of_kind[view->code->routines.items[routine].kind] += !site->is_inlined;
        if (last_visits[routine] != number)
            sum_add(&view->routines.items[routine].total, sum);
        last_visits[routine] = number;
    }
    const double magnitude = fabs((double)sum.weight);
    view->quality.frames += magnitude * (double)(of_kind[ROUTINE_NAMED] + of_kind[ROUTINE_UNNAMED]);
    view->quality.unnamed_frames += magnitude * (double)of_kind[ROUTINE_UNNAMED];
    if (of_kind[ROUTINE_TRUNCATED])
        view->quality.truncated += magnitude;
    add_leaf(view, frames->items[0], sum);
}

struct error *view_build(struct view *view)
{
    index_locations(view);
    TRY(check_size(view));
    const size_t routine_count = view->code->routines.count;
    view->routines.items = xcalloc(routine_count, sizeof *view->routines.items);
    view->routines.count = view->routines.capacity = routine_count;
    AUTO_FREE uint32_t *last_visits = xcalloc(routine_count, sizeof *last_visits);
    AUTO_VEC site_list frames = {0};
    uint32_t number = 0;
    vec_each (sample, &view->profile->samples) {
        if (!view_weight(view, sample))
            continue;
        view_frames(view, sample, &frames);
        add_stack(view, &frames, sum_of(view, sample), ++number, last_visits);
    }
    return NULL;
}

void view_deinit(struct view *view)
{
    vec_free(&view->routines);
    vec_free(&view->sites);
    free(view->first_site);
}

struct routine_sums view_sums(const struct view *view, routine_id routine)
{
    return routine < view->routines.count ? view->routines.items[routine]
                                          : (struct routine_sums){0};
}

struct error *view_require_positive(const struct view *view, const char *purpose)
{
    if (!view->has_negative_values)
        return NULL;
    return error_hint(
        error_new(ERROR_INPUT, "%s has negative values, which %s cannot use", view->name, purpose),
        "it may be a difference already: report's top and json formats show it, and "
        "perfport diff compares the two originals");
}

double view_named_percent(const struct view *view)
{
    const double seen = view->magnitude - view->quality.lost;
    return percent_of(seen - view->quality.unnamed_self, seen);
}

char *view_describe_total(const struct view *view)
{
    const struct measure *measure = &view->measure;
    byte_buffer text = {0};
    buffer_printf(&text, "%s %s", measure_amount(measure, view->all.weight).text, measure->type);
    const bool is_count =
        measure->count_source == COUNTS_IN_COLUMN && measure->count_column == measure->column;
    if (measure->count_source != COUNTS_UNKNOWN && !is_count)
        buffer_printf(&text, " in %.0f sample%s", view->all.count, view->all.count == 1 ? "" : "s");
    return buffer_take_text(&text);
}

char *view_describe_quality(const struct view *view)
{
    const struct view_quality *quality = &view->quality;
    return xasprintf("%.1f%% unnamed (%.1f%% of all frames), %.1f%% truncated, %.1f%% lost",
                     percent_of(quality->unnamed_self, view->magnitude),
                     percent_of(quality->unnamed_frames, quality->frames),
                     percent_of(quality->truncated, view->magnitude),
                     percent_of(quality->lost, view->magnitude));
}

/*
 * The samples are added up in parts, which threads share. How they are cut depends on the profile
 * alone, so the sums do not depend on the threads.
 */
#include "converter/report/view_sums.h"

#include <math.h>

#include "lib/base/parallel.h"

#define MOST_PARTS 4
#define SMALLEST_PART 20000

/* What the loop over every frame needs of a location, in one load. */
struct location_brief {
    code_function_id innermost, outermost;
    uint8_t leaf_kind; /* An enum function_kind. */
    bool has_line : 1, has_inlined : 1;
    bool is_code, is_unnamed, is_truncated;
};

struct running_total {
    struct weight_sum sum;
    size_t last_sample; /* Plus one, so that recursion counts once. */
};

struct view_part {
    struct profile_view sums;
    struct running_total *totals; /* By function. */
    struct weight_sum *selves;
};

struct summing {
    const struct profile_view *view;
    struct location_brief *briefs;
    code_function_id *functions; /* By position in the view's frames. */
    struct view_part parts[MOST_PARTS];
    size_t part_count;
};

static void brief_locations(struct summing *summing)
{
    const struct profile_view *view = summing->view;
    summing->functions = xcalloc(view->frames.count, sizeof *summing->functions);
    for (size_t i = 0; i < view->frames.count; i++)
        summing->functions[i] = view->code->frames.items[view->frames.items[i]].function;
    summing->briefs = xcalloc(view->profile->locations.count + 1, sizeof *summing->briefs);
    for (location_id id = 0; id <= view->profile->locations.count; id++) {
        const uint32_t last = view->first_frame[id + 1] - 1;
        const enum function_kind kind = view->code->functions.items[summing->functions[last]].kind;
        /* Inlined frames do not count, so that the share of frames is the one that symbolize gives.
         */
        const bool counts = !view->code->frames.items[view->frames.items[last]].is_inlined;
        const struct code_frame *leaf =
            &view->code->frames.items[view->frames.items[view->first_frame[id]]];
        summing->briefs[id] =
            (struct location_brief){leaf->function,
                                    summing->functions[last],
                                    (uint8_t)view->code->functions.items[leaf->function].kind,
                                    leaf->line != 0,
                                    last > view->first_frame[id],
                                    counts && kind <= FUNCTION_UNNAMED,
                                    counts && kind == FUNCTION_UNNAMED,
                                    counts && kind == FUNCTION_TRUNCATED};
    }
}

static void add_leaf(struct view_part *part, struct location_brief leaf, struct weight_sum sum)
{
    const enum function_kind kind = leaf.leaf_kind;
    const double magnitude = fabs((double)sum.weight);
    struct profile_view *sums = &part->sums;
    weight_sum_add(&part->selves[leaf.innermost], sum);
    weight_sum_add(&sums->all, sum);
    sums->magnitude += magnitude;
    sums->has_negative_values |= sum.weight < 0;
    if (kind == FUNCTION_LOST)
        sums->quality.lost += magnitude;
    else
        weight_sum_add(&sums->seen, sum);
    if (kind == FUNCTION_UNNAMED || kind == FUNCTION_TRUNCATED)
        sums->quality.unnamed_self += magnitude;
    if (leaf.has_line)
        sums->quality.self_with_lines += magnitude;
}

static inline void add_total(struct running_total *total, size_t number, struct weight_sum sum)
{
    if (total->last_sample != number)
        weight_sum_add(&total->sum, sum);
    total->last_sample = number;
}

static void add_stack(const struct summing *summing, struct view_part *part,
                      const location_id *stack, uint32_t depth, size_t number,
                      struct weight_sum sum)
{
    const uint32_t *first_frame = summing->view->first_frame;
    struct running_total *totals = part->totals;
    uint32_t code = 0, unnamed = 0, truncated = 0;
    for (const location_id *id = stack; id < stack + depth; id++) {
        const struct location_brief brief = summing->briefs[*id];
        code += brief.is_code;
        unnamed += brief.is_unnamed;
        truncated += brief.is_truncated;
        add_total(&totals[brief.outermost], number, sum);
        if (!brief.has_inlined)
            continue;
        for (uint32_t i = first_frame[*id]; i < first_frame[*id + 1] - 1; i++)
            add_total(&totals[summing->functions[i]], number, sum);
    }
    const double magnitude = fabs((double)sum.weight);
    part->sums.quality.frames += magnitude * code;
    part->sums.quality.unnamed_frames += magnitude * unnamed;
    part->sums.quality.truncated += truncated ? magnitude : 0;
}

static void add_part(void *context, size_t index, unsigned worker)
{
    (void)worker;
    static const location_id no_stack = 0;
    struct summing *summing = context;
    const struct profile_view *view = summing->view;
    const size_t count = view->profile->samples.count, share = count / summing->part_count + 1;
    /* A local one, so that neighbouring workers do not write to one cache line. */
    struct view_part part = {.totals = xcalloc(view->functions.count, sizeof *part.totals),
                             .selves = xcalloc(view->functions.count, sizeof *part.selves)};
    for (size_t i = index * share; i < MIN_OF((index + 1) * share, count); i++) {
        const struct pprof_sample *sample = &view->profile->samples.items[i];
        if (!view_weight(view, sample))
            continue;
        const struct weight_sum sum = view_sum_of(view, sample);
        const location_id *stack = sample->depth ? sample->stack : &no_stack;
        add_leaf(&part, summing->briefs[stack[0]], sum);
        add_stack(summing, &part, stack, MAX_OF(sample->depth, 1), i + 1, sum);
    }
    summing->parts[index] = part;
}

static void take_part(struct profile_view *view, struct view_part *part)
{
    const struct profile_view *sums = &part->sums;
    for (size_t i = 0; i < view->functions.count; i++) {
        weight_sum_add(&view->functions.items[i].self, part->selves[i]);
        weight_sum_add(&view->functions.items[i].total, part->totals[i].sum);
    }
    weight_sum_add(&view->all, sums->all);
    weight_sum_add(&view->seen, sums->seen);
    view->magnitude += sums->magnitude;
    view->has_negative_values |= sums->has_negative_values;
    view->quality.unnamed_self += sums->quality.unnamed_self;
    view->quality.self_with_lines += sums->quality.self_with_lines;
    view->quality.frames += sums->quality.frames;
    view->quality.unnamed_frames += sums->quality.unnamed_frames;
    view->quality.truncated += sums->quality.truncated;
    view->quality.lost += sums->quality.lost;
    free(part->selves);
    free(part->totals);
}

void view_add_up(struct profile_view *view)
{
    const size_t function_count = view->code->functions.count;
    view->functions.items = xcalloc(function_count, sizeof *view->functions.items);
    view->functions.count = view->functions.capacity = function_count;
    /* Each part has sums for every function. */
    const size_t worthwhile = view->profile->samples.count / MAX_OF(SMALLEST_PART, function_count);
    struct summing summing = {view, .part_count = MAX_OF(MIN_OF(worthwhile, MOST_PARTS), 1)};
    brief_locations(&summing);
    parallel_for(MAX_OF(view->jobs, 1), summing.part_count, add_part, &summing);
    for (size_t i = 0; i < summing.part_count; i++)
        take_part(view, &summing.parts[i]);
    free(summing.briefs);
    free(summing.functions);
}

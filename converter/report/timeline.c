/* A recording's weight over time, with each interval's heaviest function. */
#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "converter/report/paths.h"
#include "converter/report/questions.h"
#include "converter/report/wait_frames.h"
#include "lib/base/clock.h"
#include "lib/profile/moments.h"

#define USUAL_INTERVALS 64
#define FEWEST_ON_SCREEN 32
#define MOST_INTERVALS 2000
#define BAR_WIDTH 20
/* How far above the median an interval must be to stand out. */
#define SPIKE_RATIO 1.5

struct interval {
    int64_t weight, top_weight;
    code_function_id top;
    bool is_idle; /* The top function is, for want of any other. */
};

struct timeline {
    const struct profile_view *view;
    struct time_axis axis;
    struct interval *intervals;
    size_t busiest;
};

static void timeline_deinit(struct timeline *timeline)
{
    time_axis_deinit(&timeline->axis);
    free(timeline->intervals);
}

static void sum_intervals(struct timeline *timeline)
{
    const struct profile_view *view = timeline->view;
    SCOPED(path_set_deinit) struct path_set leaves = {0};
    timeline->intervals = xcalloc(timeline->axis.count, sizeof *timeline->intervals);
    AUTO_VEC code_frame_list frames = {0};
    vec_each (sample, &view->profile->samples) {
        const size_t position = time_axis_find(&timeline->axis, sample->labels);
        if (position == timeline->axis.count)
            continue;
        view_frames(view, sample, &frames);
        const uint32_t key[] = {(uint32_t)position,
                                view->code->frames.items[frames.items[0]].function};
        path_set_add(&leaves, key, COUNT_OF(key), view_weight(view, sample));
    }
    vec_each (leaf, &leaves.paths) {
        struct interval *interval = &timeline->intervals[leaf->steps[0]];
        interval->weight = value_add(interval->weight, leaf->weight);
        const bool is_idle = wait_frame_is_idle(
            code_text(view->code, view->code->functions.items[leaf->steps[1]].name));
        if (!interval->top_weight ||
            (is_idle == interval->is_idle ? leaf->weight > interval->top_weight
                                          : !is_idle && leaf->weight)) {
            interval->is_idle = is_idle;
            interval->top_weight = leaf->weight;
            interval->top = leaf->steps[1];
        }
    }
    for (size_t i = 0; i < timeline->axis.count; i++)
        if (timeline->intervals[i].weight > timeline->intervals[timeline->busiest].weight)
            timeline->busiest = i;
}

/* As --time takes it. */
static char *describe_range(const struct time_axis *axis, size_t first, size_t end)
{
    int decimals = 0;
    for (uint64_t unit = NANOS_PER_SECOND; axis->step % unit; unit /= 10)
        decimals++;
    const double start = (double)axis->start, step = (double)axis->step;
    return xasprintf("+%.*f,+%.*f", decimals, (start + step * (double)first) / NANOS_PER_SECOND,
                     decimals, (start + step * (double)end) / NANOS_PER_SECOND);
}

static bool is_time(const struct profile_view *view)
{
    return text_equals(view->measure.unit, "nanoseconds");
}

static void write_interval(const struct timeline *timeline, size_t position, int range_width,
                           const struct screen *screen, struct output *output)
{
    const struct profile_view *view = timeline->view;
    const struct interval *interval = &timeline->intervals[position];
    const double weight = (double)interval->weight;
    AUTO_FREE char *range = describe_range(&timeline->axis, position, position + 1);
    AUTO_FREE char *amount =
        is_time(view) ? xasprintf("%.0f%%", percent_of(weight, (double)timeline->axis.step))
                      : xstrdup(measure_amount(&view->measure, interval->weight).text);
    AUTO_VEC byte_buffer line = {0};
    buffer_printf(&line, "%-*s  %8s", range_width, range, amount);
    const double length =
        ceil(percent_of(weight, (double)timeline->intervals[timeline->busiest].weight) * BAR_WIDTH /
             100);
    if (interval->weight)
        buffer_printf(&line, "  %-*.*s  %3.0f%% ", BAR_WIDTH, (int)length, "####################",
                      percent_of((double)interval->top_weight, weight));
    screen_row(screen, output, TONE_PLAIN, buffer_text(&line),
               interval->weight
                   ? code_text(view->code, view->code->functions.items[interval->top].name)
                   : "");
}

static int compare_intervals(const void *a, const void *b)
{
    return COMPARE(((const struct interval *)a)->weight, ((const struct interval *)b)->weight);
}

/* The busiest interval, with those beside it that are nearer to it than to the median. */
static void write_spike(const struct timeline *timeline, const struct screen *screen,
                        struct output *output)
{
    const size_t count = timeline->axis.count;
    const struct interval *intervals = timeline->intervals;
    AUTO_FREE struct interval *sorted = xmemdup(intervals, count * sizeof *intervals);
    qsort(sorted, count, sizeof *sorted, compare_intervals);
    const size_t middle = count / 2;
    const double usual = (double)sorted[middle].weight,
                 peak = (double)intervals[timeline->busiest].weight;
    const double edge = usual + (peak - usual) / 4;
    size_t first = timeline->busiest, end = first + 1;
    const bool is_spike = peak > SPIKE_RATIO * usual;
    while (is_spike && first && (double)intervals[first - 1].weight > edge)
        first--;
    while (is_spike && end < count && (double)intervals[end].weight > edge)
        end++;
    AUTO_FREE char *range = describe_range(&timeline->axis, first, end);
    screen_paragraph(screen, output, "%s: --time %s", is_spike ? "Spike" : "No spike; busiest",
                     range);
}

static void write_date(const struct profile *profile, const struct screen *screen,
                       struct output *output)
{
    const time_t seconds = (time_t)(profile->time_nanos / (int64_t)NANOS_PER_SECOND);
    struct tm local;
    char text[64];
    if (profile->time_nanos <= 0 || !localtime_r(&seconds, &local) ||
        !strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S %Z", &local))
        return;
    screen_paragraph(screen, output, "The first of these samples is from %s.", text);
}

struct error *timeline_write(const struct profile_view *view, const struct table_options *options,
                             struct output *output)
{
    const struct screen *screen = &options->screen;
    TRY(view_require_positive(view, "a timeline"));
    const size_t fitting =
        MAX_OF(MIN_OF(screen_rows_left(screen, 6), USUAL_INTERVALS), FEWEST_ON_SCREEN);
    const size_t most =
        options->limit ? MAX_OF(MIN_OF(options->limit, MOST_INTERVALS), 2) : fitting;
    SCOPED(timeline_deinit) struct timeline timeline = {view, time_axis_of(view->profile, most)};
    if (!timeline.axis.count)
        return error_hint(
            error_new(ERROR_INPUT, "%s does not say when its samples were taken", view->name),
            "give the recording itself, or convert it with --labels default,time");
    sum_intervals(&timeline);
    top_write_summary(view, screen, output);
    write_date(view->profile, screen, output);
    AUTO_FREE char *widest =
        describe_range(&timeline.axis, timeline.axis.count, timeline.axis.count);
    const int width = (int)MAX_OF(strlen(widest), strlen("Seconds"));
    const char *amount = !is_time(view)                                            ? "Weight"
                         : strstr(view->measure.type, "cpu") == view->measure.type ? "CPU"
                                                                                   : "Threads";
    AUTO_FREE char *heading =
        xasprintf("%-*s  %8s  %*s  ", width, "Seconds", amount, BAR_WIDTH, "");
    output_print(output, "\n");
    screen_row(screen, output, TONE_HEADING, heading, "Top function");
    for (size_t i = 0; i < timeline.axis.count; i++)
        write_interval(&timeline, i, width, screen, output);
    write_spike(&timeline, screen, output);
    return NULL;
}

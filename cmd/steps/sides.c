#include "cmd/steps/sides.h"

#include <math.h>

#include "cmd/steps/naming.h"
#include "cmd/steps/narrowing.h"
#include "cmd/steps/search.h"
#include "cmd/steps/selection.h"
#include "converter/report/wait_frames.h"
#include "lib/base/directory.h"
#include "lib/base/file.h"

#define MOST_RUNS 256

static void diff_input_deinit(struct diff_input *run)
{
    view_deinit(&run->view);
    input_deinit(&run->input);
}

void sides_unload(struct diff_loader *loader)
{
    for (struct side_inputs *side = loader->sides; side < loader->sides + SIDE_COUNT; side++) {
        view_deinit(&side->sum);
        merger_deinit(&side->merger);
        diff_input_deinit(&side->first);
        text_list_deinit(&side->paths);
    }
    run_table_deinit(&loader->runs);
    code_index_deinit(&loader->code);
    finder_destroy(loader->finder);
}

/* Recording twice to one name leaves the earlier run, maybe of another build, as NAME.old. */
static bool is_run(const char *path)
{
    struct stat status;
    return path_base_name(path)[0] != '.' && !text_ends_with(path, ".old") &&
           (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

static struct error *list_runs(const char *operand, const struct result_output *results,
                               struct side_inputs *side)
{
    struct stat status;
    side->name = operand;
    if (text_equals(operand, "-") || stat(operand, &status) != 0 || !S_ISDIR(status.st_mode)) {
        vec_push(&side->paths, xstrdup(operand));
        return NULL;
    }
    SCOPED(text_list_deinit) text_list names = directory_names(operand);
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(operand, *name);
        if (results->is_in_file && file_is_same(path, results->name))
            return error_hint(error_new(ERROR_INPUT, "will not replace the input %s", path),
                              "give -o a name outside the folders of runs");
        if (is_run(path))
            vec_push(&side->paths, TAKE(path));
    }
    if (side->paths.count > MOST_RUNS)
        return error_new(ERROR_LIMIT, "%s has over %d runs", operand, MOST_RUNS);
    if (side->paths.count)
        return NULL;
    return error_hint(error_new(ERROR_INPUT, "found no runs in the folder %s", operand),
                      "put a profile or recording of each run directly in it");
}

static struct error *choose_measure(const struct diff_loader *loader, struct profile_view *view)
{
    const struct profile_view *model = &loader->sides[SIDE_BASE].first.view;
    if (view == model) {
        TRY(error_prefix(
            measure_choose(view->profile, selection_type(loader->invocation), &view->measure), "%s",
            view->name));
        selection_mention_events(loader->invocation, view->profile, view->name);
        return NULL;
    }
    return error_prefix(
        measure_match(view->profile, model->profile, &model->measure, &view->measure),
        "cannot compare %s with %s", model->name, view->name);
}

/* Numbers of samples say nothing about time unless they were taken at one rate. */
static struct error *check_rate(const struct diff_loader *loader, const struct profile_view *view)
{
    const struct profile_view *model = &loader->sides[SIDE_BASE].first.view;
    const struct measure *measure = &view->measure;
    if (!loader->is_absolute || measure->count_source != COUNTS_IN_COLUMN ||
        measure->count_column != measure->column || measure->period == model->measure.period)
        return NULL;
    return error_hint(error_new(ERROR_INPUT,
                                "%s and %s were sampled at different rates, so --absolute cannot "
                                "compare their numbers of samples",
                                model->name, view->name),
                      "give --sample-type a weight, such as cpu");
}

static struct error *check_names(const struct profile_view *view, double required_percent)
{
    const double named_percent = view_named_percent(view);
    if (!view->seen.weight || named_percent >= required_percent)
        return NULL;
    return error_hint(error_new(ERROR_INPUT,
                                "only %.1f%% of the self weight in %s is named, and the comparison "
                                "needs %g%% to see a regression",
                                floor(named_percent * 10) / 10, view->name, required_percent),
                      "give --binary-path the binaries of that build, or set the share with "
                      "--require");
}

static struct error *load_run(struct diff_loader *loader, const char *path, struct diff_input *run)
{
    TRY(selection_read(loader->invocation, path, loader->finder, &run->input));
    run->view = (struct profile_view){.profile = run->input.profile,
                                      .name = source_name(run->input.source),
                                      .code = &loader->code,
                                      .jobs = loader->invocation->jobs};
    TRY(choose_measure(loader, &run->view));
    TRY(check_rate(loader, &run->view));
    naming_fill_in(loader->invocation, loader->finder, run->input.profile, run->view.name);
    TRY(narrowing_apply(loader->invocation, run->input.profile, &run->view));
    wait_frames_fold(run->input.profile, false);
    TRY(view_build(&run->view));
    TRY(view_require_positive(&run->view, "a comparison"));
    return check_names(&run->view, loader->required_percent);
}

/* Only the sum and the stacks of later runs are kept, so memory does not grow with their number. */
static struct error *load_side(struct diff_loader *loader, enum diff_side which)
{
    struct side_inputs *side = &loader->sides[which];
    vec_each (path, &side->paths) {
        SCOPED(diff_input_deinit) struct diff_input later = {0};
        struct diff_input *run = path == side->paths.items ? &side->first : &later;
        TRY(load_run(loader, *path, run));
        if (loader->keeps_runs)
            run_table_add(&loader->runs, which, &run->view);
        if (side->paths.count > 1)
            TRY(error_prefix(
                merger_add(&side->merger, run->view.profile, side->first.view.measure.type), "%s",
                *path));
    }
    if (side->paths.count == 1)
        return NULL;
    side->sum = (struct profile_view){.profile = side->merger.profile,
                                      .name = side->name,
                                      .code = &loader->code,
                                      .jobs = loader->invocation->jobs};
    TRY(choose_measure(loader, &side->sum));
    return view_build(&side->sum);
}

const struct profile_view *sides_view(const struct side_inputs *side)
{
    return side->paths.count > 1 ? &side->sum : &side->first.view;
}

struct error *sides_load(struct diff_loader *loader, const struct result_output *results)
{
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        TRY(list_runs(loader->invocation->operands.items[i], results, &loader->sides[i]));
        loader->keeps_runs |= loader->sides[i].paths.count > 1;
    }
    TRY(search_open(loader->invocation, SEARCH_NETWORK, &loader->finder));
    TRY(load_side(loader, SIDE_BASE));
    TRY(load_side(loader, SIDE_NEW));
    code_update_closure_names(&loader->code);
    if (loader->keeps_runs)
        run_table_finish(&loader->runs);
    return NULL;
}

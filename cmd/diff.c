#include <ctype.h>
#include <math.h>

#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/naming.h"
#include "cmd/steps/results.h"
#include "cmd/steps/search.h"
#include "cmd/steps/selection.h"
#include "converter/diff/cost_text.h"
#include "lib/base/directory.h"
#include "lib/base/file.h"
#include "lib/profile/merge.h"

#define GATE_NAMED_PERCENT 50
#define MOST_FAILURES_TOLD 5
#define MOST_RUNS 256
#define MOST_SLOWER_PERCENT 1e6

static const struct flag flag_fail_slower = {
    "fail-slower", 0, "PERCENT", "exit 3 if the program now costs more than this much extra"};
static const struct flag flag_absolute = {
    "absolute", 0, NULL, "both sides did the same work on the same machine: compare their totals"};
static const struct flag flag_fail_above = {
    "fail-above", 0, "POINTS",
    "exit 3 if a function's self share grew by more percentage points, and not by noise"};
static const struct flag flag_require = {
    "require", 0, "PERCENT",
    "refuse a profile with less of its self weight named (default: 50 under a gate)"};

/* One profile, and what is shown of it. A zeroed one is empty. */
struct diff_input {
    struct input input;
    struct profile_view view;
};

/* BASE or NEW. A zeroed one is empty. */
struct side {
    const char *name;
    text_list paths;
    struct diff_input first; /* It is kept, since the base's says what all runs must measure. */
    struct merger merger;    /* This and `sum` are for several runs. */
    struct profile_view sum;
};

/* Zeroed but for the first fields, it is empty. */
struct loader {
    struct invocation *invocation;
    struct code_index code;
    struct finder *finder;
    double required_percent;
    bool is_absolute;
    bool keeps_runs; /* A plain comparison of two files has no use for the table. */
    struct side sides[SIDE_COUNT];
    struct run_table runs;
};

static void diff_input_deinit(struct diff_input *run)
{
    view_deinit(&run->view);
    input_deinit(&run->input);
}

static void loader_deinit(struct loader *loader)
{
    for (struct side *side = loader->sides; side < loader->sides + SIDE_COUNT; side++) {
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
                               struct side *side)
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

static struct error *choose_measure(const struct loader *loader, struct profile_view *view)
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
static struct error *check_rate(const struct loader *loader, const struct profile_view *view)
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

static struct error *load_run(struct loader *loader, const char *path, struct diff_input *run)
{
    TRY(selection_read(loader->invocation, path, loader->finder, &run->input));
    run->view = (struct profile_view){.profile = run->input.profile,
                                      .name = source_name(run->input.source),
                                      .code = &loader->code};
    TRY(choose_measure(loader, &run->view));
    TRY(check_rate(loader, &run->view));
    naming_fill_in(loader->invocation, loader->finder, run->input.profile, run->view.name);
    TRY(view_build(&run->view));
    TRY(view_require_positive(&run->view, "a comparison"));
    return check_names(&run->view, loader->required_percent);
}

/* Only the sum and the stacks of later runs are kept, so memory does not grow with their number. */
static struct error *load_side(struct loader *loader, enum diff_side which)
{
    struct side *side = &loader->sides[which];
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
    side->sum = (struct profile_view){
        .profile = side->merger.profile, .name = side->name, .code = &loader->code};
    TRY(choose_measure(loader, &side->sum));
    return view_build(&side->sum);
}

static const struct profile_view *view_of(const struct side *side)
{
    return side->paths.count > 1 ? &side->sum : &side->first.view;
}

static struct error *load(struct loader *loader, const struct result_output *results)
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

/* It takes over a sentence, or NULL. A message has no capital and no full stop. */
static void warn_of(struct console *console, char *sentence)
{
    if (sentence)
        console_warn(console, "%c%.*s", tolower((unsigned char)sentence[0]),
                     (int)strlen(sentence) - 2, sentence + 1);
    free(sentence);
}

static char *describe_outcome(const struct comparison *comparison)
{
    if (comparison_has_cost(comparison)) {
        char *change = cost_describe_change(comparison, NULL);
        change[0] = (char)tolower((unsigned char)change[0]);
        change[strlen(change) - 1] = '\0';
        return change;
    }
    if (!comparison->knows_noise)
        return xstrdup("no sample counts to tell changes from noise");
    return xasprintf("%zu of %zu functions changed beyond noise", comparison->significant_count,
                     comparison->changes.count);
}

/* For when the results are not a table in front of the user, which says all this. */
static void tell_findings(struct console *console, const struct comparison *comparison,
                          const char *output_name)
{
    warn_of(console, comparison_describe_doubt(comparison));
    if (comparison->has_too_few_samples)
        console_warn(console, "too few samples to tell most changes from noise; record for longer");
    if (comparison_has_cost(comparison))
        warn_of(console, cost_describe_raw_total(comparison));
    if (comparison->cost.verdict == COST_UNSURE)
        warn_of(console, cost_describe_gate(comparison));
    AUTO_FREE char *outcome = describe_outcome(comparison);
    console_say(console, "compared %s with %s, to %s: %s", comparison->base->name,
                comparison->new->name, output_name, outcome);
}

static void tell_failures(struct console *console, const struct comparison *comparison)
{
    console_warn(console, "--fail-above %g is not met by %zu function%s:", comparison->gate.points,
                 comparison->failure_count, text_plural(comparison->failure_count));
    size_t told = 0;
    vec_each (change, &comparison->changes)
        if (change->fails_gate && told++ < MOST_FAILURES_TOLD)
            console_follow_up(console, "%s grew from %.2f%% to %.2f%%", change_name(change),
                              change->self.base, change->self.new);
}

static void apply_gates(struct invocation *invocation, const struct comparison *comparison)
{
    if (comparison->failure_count) {
        tell_failures(invocation->console, comparison);
        invocation->status = STATUS_GATE_NOT_MET;
    }
    if (comparison->cost.verdict == COST_OVER_LIMIT) {
        AUTO_FREE char *outcome = describe_outcome(comparison);
        console_warn(invocation->console, "--fail-slower %g is not met: %s",
                     comparison->question.limit, outcome);
        invocation->status = STATUS_GATE_NOT_MET;
    }
}

static struct error *read_flags(const struct invocation *invocation, struct comparison *comparison,
                                struct loader *loader)
{
    struct cost_question *question = &comparison->question;
    comparison->gate.is_set = flag_given(invocation, &flag_fail_above);
    question->has_limit = flag_given(invocation, &flag_fail_slower);
    question->is_absolute = loader->is_absolute = flag_given(invocation, &flag_absolute);
    loader->keeps_runs = comparison_has_cost(comparison);
    /* Totals need no names. */
    if (comparison->gate.is_set || (question->has_limit && !question->is_absolute))
        loader->required_percent = GATE_NAMED_PERCENT;
    TRY(flag_real(invocation, &flag_fail_above, 0, 100, &comparison->gate.points));
    TRY(flag_real(invocation, &flag_fail_slower, 0, MOST_SLOWER_PERCENT, &question->limit));
    TRY(flag_real(invocation, &flag_require, 0, 100, &loader->required_percent));
    return selection_check_operands(invocation);
}

static struct error *run(struct invocation *invocation)
{
    SCOPED(loader_deinit) struct loader loader = {invocation, {.matching = MATCH_ACROSS_BUILDS}};
    SCOPED(comparison_deinit) struct comparison comparison = {0};
    SCOPED(results_deinit) struct result_output results = {0};
    TRY(read_flags(invocation, &comparison, &loader));
    TRY(results_open(invocation, USE_FOR_DIFF, &results));
    TRY(load(&loader, &results));
    comparison.base = view_of(&loader.sides[SIDE_BASE]);
    comparison.new = view_of(&loader.sides[SIDE_NEW]);
    comparison.runs = loader.keeps_runs ? &loader.runs : NULL;
    TRY(comparison_build(&comparison));

    console_end_progress(invocation->console);
    TRY(results.format->write_diff(&comparison, &results.options, results.output));
    TRY(output_commit(results.output));
    if (results_need_summary(&results))
        tell_findings(invocation->console, &comparison, results.name);
    apply_gates(invocation, &comparison);
    return NULL;
}

const struct command command_diff = {
    .name = "diff",
    .summary = "compare two profiles by function, and gate on a regression",
    .operands = "BASE NEW",
    .description = "Shows how each function's share changed between two profiles or recordings,\n"
                   "which may be of different builds and lengths, and which changes are more than\n"
                   "noise. Each side may be a folder of several runs.\n\n"
                   "Examples:\n"
                   "  perfport diff before.pb.gz after.pb.gz\n"
                   "  perfport diff main-runs branch-runs --fail-slower 5 --format markdown\n",
    .least_operands = 2,
    .most_operands = 2,
    .flag_lists =
        FLAG_LISTS(FLAG_LIST(&flag_diff_format), results_flags,
                   FLAG_LIST(&flag_fail_slower, &flag_absolute, &flag_fail_above, &flag_require),
                   selection_flags, search_flags, naming_flags, input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};

#include <ctype.h>
#include <math.h>

#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/naming.h"
#include "cmd/steps/results.h"
#include "cmd/steps/search.h"
#include "cmd/steps/selection.h"

#define GATE_NAMED_PERCENT 50
#define MOST_FAILURES_TOLD 5

static const struct flag flag_fail_above = {
    "fail-above", 0, "POINTS",
    "exit 3 if a function's self share grew by more percentage points, and not by noise"};
static const struct flag flag_require = {
    "require", 0, "PERCENT",
    "refuse a profile with less of its self weight named (default: 50 under --fail-above)"};

/* One of the two inputs. A zeroed one is empty. */
struct side {
    struct input input;
    struct profile_view view;
};

static void side_deinit(struct side *side)
{
    view_deinit(&side->view);
    input_deinit(&side->input);
}

static struct error *side_read(struct invocation *invocation, const char *path,
                               struct finder *finder, struct code_index *code, struct side *side)
{
    TRY(selection_read(invocation, path, finder, &side->input));
    side->view = (struct profile_view){
        .profile = side->input.profile, .name = source_name(side->input.source), .code = code};
    return NULL;
}

static struct error *choose_measures(const struct invocation *invocation, struct profile_view *base,
                                     struct profile_view *new)
{
    TRY(error_prefix(measure_choose(base->profile, selection_type(invocation), &base->measure),
                     "%s", base->name));
    selection_mention_events(invocation, base->profile, base->name);
    return error_prefix(measure_match(new->profile, base->profile, &base->measure, &new->measure),
                        "cannot compare %s with %s", base->name, new->name);
}

static struct error *side_name(const struct invocation *invocation, struct finder *finder,
                               double required_percent, struct side *side)
{
    naming_fill_in(invocation, finder, side->input.profile, side->view.name);
    TRY(view_build(&side->view));
    const double named_percent = view_named_percent(&side->view);
    if (!side->view.seen.weight || named_percent >= required_percent)
        return NULL;
    return error_hint(error_new(ERROR_INPUT,
                                "only %.1f%% of the self weight in %s is named, and the comparison "
                                "needs %g%% to see a regression",
                                floor(named_percent * 10) / 10, side->view.name, required_percent),
                      "give --binary-path the binaries of that build, or set the share with "
                      "--require");
}

/* For when the results are not a table in front of the user, which says all this. */
static void tell_findings(struct console *console, const struct comparison *comparison,
                          const char *output_name)
{
    AUTO_FREE char *doubt = comparison_describe_doubt(comparison);
    /* It is a sentence, as the table needs. A message has no capital and no full stop. */
    if (doubt)
        console_warn(console, "%c%.*s", tolower((unsigned char)doubt[0]), (int)strlen(doubt) - 2,
                     doubt + 1);
    if (comparison->has_too_few_samples)
        console_warn(console, "too few samples to tell most changes from noise; record for longer");
    AUTO_FREE char *outcome =
        comparison->knows_noise
            ? xasprintf("%zu of %zu functions changed beyond noise", comparison->significant_count,
                        comparison->changes.count)
            : xstrdup("no sample counts to tell changes from noise");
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

static struct error *run(struct invocation *invocation)
{
    struct diff_gate gate = {.is_set = flag_given(invocation, &flag_fail_above)};
    double required_percent = gate.is_set ? GATE_NAMED_PERCENT : 0;
    TRY(flag_real(invocation, &flag_fail_above, 0, 100, &gate.points));
    TRY(flag_real(invocation, &flag_require, 0, 100, &required_percent));
    TRY(selection_check_operands(invocation));
    AUTO(finder_destroy) struct finder *finder = NULL;
    SCOPED(results_deinit) struct result_output results = {0};
    TRY(results_open(invocation, USE_FOR_DIFF, &results));
    TRY(search_open(invocation, SEARCH_NETWORK, &finder));

    SCOPED(code_index_deinit) struct code_index code = {.matching = MATCH_ACROSS_BUILDS};
    SCOPED(side_deinit) struct side base = {0};
    SCOPED(side_deinit) struct side new = {0};
    TRY(side_read(invocation, invocation->operands.items[0], finder, &code, &base));
    TRY(side_read(invocation, invocation->operands.items[1], finder, &code, &new));
    TRY(choose_measures(invocation, &base.view, &new.view));
    TRY(side_name(invocation, finder, required_percent, &base));
    TRY(side_name(invocation, finder, required_percent, &new));
    SCOPED(comparison_deinit) struct comparison comparison = {&base.view, &new.view, gate};
    TRY(comparison_build(&comparison));

    console_end_progress(invocation->console);
    TRY(results.format->write_diff(&comparison, &results.options, results.output));
    TRY(output_commit(results.output));
    if (results_need_summary(&results))
        tell_findings(invocation->console, &comparison, results.name);
    if (comparison.failure_count) {
        tell_failures(invocation->console, &comparison);
        invocation->status = STATUS_GATE_NOT_MET;
    }
    return NULL;
}

const struct command command_diff = {
    .name = "diff",
    .summary = "compare two profiles by function, and gate on a regression",
    .operands = "BASE NEW",
    .description = "Shows how each function's share changed between two profiles or recordings,\n"
                   "which may be of different builds and lengths, and which changes are more than\n"
                   "sampling noise.\n\n"
                   "Examples:\n"
                   "  perfport diff before.pb.gz after.pb.gz\n"
                   "  perfport diff main.pb.gz branch.pb.gz --fail-above 2 --format markdown\n",
    .least_operands = 2,
    .most_operands = 2,
    .flag_lists = FLAG_LISTS(FLAG_LIST(&flag_diff_format), results_flags,
                             FLAG_LIST(&flag_fail_above, &flag_require), selection_flags,
                             search_flags, naming_flags, input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};

#include <ctype.h>

#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/naming.h"
#include "cmd/steps/narrowing.h"
#include "cmd/steps/results.h"
#include "cmd/steps/search.h"
#include "cmd/steps/selection.h"
#include "cmd/steps/sides.h"
#include "converter/diff/cost_text.h"

#define GATE_NAMED_PERCENT 50
#define MOST_FAILURES_TOLD 5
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
                                struct diff_loader *loader)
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
    SCOPED(sides_unload)
    struct diff_loader loader = {invocation, {.matching = MATCH_ACROSS_BUILDS}};
    SCOPED(comparison_deinit) struct comparison comparison = {0};
    SCOPED(results_deinit) struct result_output results = {0};
    TRY(read_flags(invocation, &comparison, &loader));
    TRY(results_open(invocation, USE_FOR_DIFF, &results));
    TRY(sides_load(&loader, &results));
    comparison.base = sides_view(&loader.sides[SIDE_BASE]);
    comparison.new = sides_view(&loader.sides[SIDE_NEW]);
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
                   selection_flags, narrowing_flags, search_flags, naming_flags, input_flags,
                   FLAG_LIST(&flag_jobs)),
    .run = run,
};

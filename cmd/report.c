#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/naming.h"
#include "cmd/steps/results.h"
#include "cmd/steps/search.h"
#include "cmd/steps/selection.h"

static const struct flag flag_sort = {"sort", 0, "self|total",
                                      "the share that orders functions (default: self)"};

static struct error *run(struct invocation *invocation)
{
    AUTO(finder_destroy) struct finder *finder = NULL;
    SCOPED(results_deinit) struct result_output results = {0};
    SCOPED(input_deinit) struct input input = {0};
    TRY(results_open(invocation, USE_FOR_REPORT, &results));
    TRY(search_open(invocation, SEARCH_NETWORK, &finder));
    input.more_labels = results.format->shows_time ? LABEL_MOMENT : 0;
    TRY(selection_read(invocation, invocation->operands.items[0], finder, &input));

    SCOPED(code_index_deinit) struct code_index code = {.matching = MATCH_WITHIN_BUILD};
    SCOPED(view_deinit)
    struct profile_view view = {
        .profile = input.profile, .name = source_name(input.source), .code = &code};
    TRY(error_prefix(measure_choose(input.profile, selection_type(invocation), &view.measure), "%s",
                     view.name));
    selection_mention_events(invocation, input.profile, view.name);
    naming_fill_in(invocation, finder, input.profile, view.name);
    TRY(view_build(&view));

    console_end_progress(invocation->console);
    results.options.order = (enum top_order)flag_choice(invocation, &flag_sort, TOP_BY_SELF);
    TRY(results.format->write_report(&view, &results.options, results.output));
    TRY(output_commit(results.output));
    if (results_need_summary(&results)) {
        AUTO_FREE char *total = view_describe_total(&view);
        console_say(invocation->console, "reported %s to %s: %s", view.name, results.name, total);
    }
    return NULL;
}

const struct command command_report = {
    .name = "report",
    .summary = "show a profile as a table, a flame graph, folded stacks or JSON",
    .operands = "INPUT",
    .description = "Shows where a profile's time goes. INPUT is anyone's pprof profile, or a\n"
                   "recording. Frames that have no name yet are symbolized first.\n\n"
                   "Examples:\n"
                   "  perfport report perfport.data\n"
                   "  perfport report profile.pb.gz --format html -o flame.html\n"
                   "  perfport report profile.pb.gz --format folded --label thread=worker\n",
    .least_operands = 1,
    .most_operands = 1,
    .flag_lists =
        FLAG_LISTS(FLAG_LIST(&flag_report_format), results_flags, FLAG_LIST(&flag_sort),
                   selection_flags, search_flags, naming_flags, input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};

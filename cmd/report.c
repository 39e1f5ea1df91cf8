#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/naming.h"
#include "cmd/steps/results.h"
#include "cmd/steps/search.h"
#include "cmd/steps/selection.h"
#include "converter/report/folded.h"
#include "converter/report/page.h"
#include "converter/report/top.h"

enum format {
    FORMAT_TOP,
    FORMAT_FOLDED,
    FORMAT_JSON,
    FORMAT_HTML
};
static const char *const extensions[] = {".txt", ".folded", ".json", ".html", NULL};

static const struct flag flag_format = {"format", 0, "top|folded|json|html",
                                        "what to write (default: by -o's extension, else top)"};
static const struct flag flag_sort = {"sort", 0, "self|total",
                                      "the share that orders functions (default: self)"};

static struct error *write_report(const struct invocation *invocation,
                                  const struct profile_view *view,
                                  const struct result_output *results)
{
    const struct top_options options = {
        .order = (enum top_order)flag_choice(invocation, &flag_sort, TOP_BY_SELF),
        .limit = results->limit,
        .screen = results->screen,
    };
    switch ((enum format)results->format) {
    case FORMAT_FOLDED:
        return folded_write(view, results->output);
    case FORMAT_HTML:
        return page_write_report(view, results->output);
    case FORMAT_JSON:
        top_write_json(view, &options, results->output);
        break;
    case FORMAT_TOP:
        top_write_table(view, &options, results->output);
        break;
    }
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    AUTO(finder_destroy) struct finder *finder = NULL;
    SCOPED(results_deinit) struct result_output results = {0};
    SCOPED(input_deinit) struct input input = {0};
    TRY(results_open(invocation, &flag_format, extensions, &results));
    TRY(search_open(invocation, SEARCH_NETWORK, &finder));
    TRY(selection_read(invocation, invocation->operands.items[0], finder, &input));

    SCOPED(code_index_deinit) struct code_index code = {.matching = MATCH_WITHIN_BUILD};
    SCOPED(view_deinit)
    struct profile_view view = {
        .profile = input.profile, .name = source_name(input.source), .code = &code};
    TRY(error_prefix(measure_choose(input.profile, selection_type(invocation), &view.measure), "%s",
                     view.name));
    naming_fill_in(invocation, finder, input.profile, view.name);
    TRY(view_build(&view));

    console_end_progress(invocation->console);
    TRY(write_report(invocation, &view, &results));
    TRY(output_commit(results.output));
    /* A table on standard output starts with the same facts. */
    if (results.is_in_file || results.format != FORMAT_TOP) {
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
        FLAG_LISTS(FLAG_LIST(&flag_format), results_flags, FLAG_LIST(&flag_sort), selection_flags,
                   search_flags, naming_flags, input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};

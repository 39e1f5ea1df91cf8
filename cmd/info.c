#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/input.h"
#include "cmd/steps/search.h"
#include "converter/info/overview.h"

static const struct flag flag_json = {"json", 0, NULL, "print JSON"};

static struct error *run(struct invocation *invocation)
{
    AUTO(finder_destroy) struct finder *finder = NULL;
    AUTO(output_destroy) struct output *output = NULL;
    SCOPED(input_deinit) struct input input = {0};
    TRY(search_open(invocation, SEARCH_LOCAL, &finder));
    TRY(output_open_text("-", &output));
    TRY(input_read(invocation, invocation->operands.items[0], DEMAND_FACTS, finder, &input));
    AUTO(json_decref)
    json_t *overview = overview_create(input.profile, input.recording, &input.conversion);
    console_end_progress(invocation->console);
    if (flag_given(invocation, &flag_json))
        json_write(output, overview);
    else
        overview_write_text(overview, output);
    return output_commit(output);
}

const struct command command_info = {
    .name = "info",
    .summary = "show what a recording or profile holds, and which binaries it needs",
    .operands = "[INPUT]",
    .description = "Shows where and how a recording or profile was made, its events, samples and\n"
                   "losses, its processes, and each binary with its build ID and its share. The\n"
                   "binaries are the files to copy for perfport symbolize.\n\n"
                   "Examples:\n"
                   "  perfport info perf.data\n"
                   "  perfport info profile.pb.gz --json | jq -r '.binaries[].path'\n",
    .default_operand = input_usual_path,
    .most_operands = 1,
    .flag_lists = FLAG_LISTS(FLAG_LIST(&flag_json), search_flags, input_flags),
    .run = run,
};

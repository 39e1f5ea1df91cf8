#include "lib/profile/merge.h"

#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/naming.h"
#include "cmd/steps/search.h"
#include "cmd/steps/selection.h"
#include "lib/profile/encode.h"

static const struct flag flag_output = {"output", 'o', "FILE", "write the sum here (required)"};

static struct error *add_input(struct invocation *invocation, const char *path,
                               struct finder *finder, struct merger *merger)
{
    SCOPED(input_deinit) struct input input = {0};
    TRY(selection_read_part(invocation, path, finder, &input));
    const char *name = source_name(input.source);
    TRY(error_prefix(merger_add(merger, input.profile, selection_type(invocation)),
                     "cannot merge %s", name));
    input_warn_of_losses(invocation, &input);
    AUTO_FREE char *summary = input_summary(&input);
    console_detail(invocation->console, "%s: %s", name, summary);
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const char *path = flag_value(invocation, &flag_output, NULL);
    if (!path)
        return error_new(ERROR_USAGE, "merge needs -o FILE");
    TRY(selection_check_operands(invocation));
    AUTO(finder_destroy) struct finder *finder = NULL;
    AUTO(output_destroy) struct output *output = NULL;
    TRY(search_open(invocation, SEARCH_NETWORK, &finder));
    TRY(input_open_output(invocation, path, true, &output));

    SCOPED(merger_deinit) struct merger merger = {0};
    const size_t input_count = invocation->operands.count;
    for (size_t i = 0; i < input_count; i++) {
        observer_progress(&invocation->console->observer, "merging", i, input_count);
        TRY(add_input(invocation, invocation->operands.items[i], finder, &merger));
    }
    const size_t stack_count = merger.profile ? merger.profile->samples.count : 0;
    if (!stack_count && !flag_given(invocation, &flag_allow_empty))
        return error_hint(error_new(ERROR_INPUT, "the inputs leave no samples to merge"),
                          "--allow-empty accepts this");
    naming_fill_in(invocation, finder, merger.profile, "the sum");
    TRY(profile_encode(merger.profile, invocation->budget, invocation->jobs, output));
    TRY(output_commit(output));
    console_say(invocation->console, "merged %zu input%s into %s: %zu stack%s", input_count,
                text_plural(input_count), text_equals(path, "-") ? "standard output" : path,
                stack_count, text_plural(stack_count));
    return NULL;
}

const struct command command_merge = {
    .name = "merge",
    .summary = "sum profiles from many devices or runs",
    .operands = "INPUT...",
    .description = "Sums pprof profiles and recordings into one profile. Binaries are matched by\n"
                   "build ID, wherever they were loaded. Frames that have no name yet are\n"
                   "symbolized, as far as their binaries are at hand.\n\n"
                   "Example:\n"
                   "  perfport merge devices/*.pb.gz --binary-path build -o fleet.pb.gz\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .flag_lists = FLAG_LISTS(FLAG_LIST(&flag_output), selection_flags, search_flags, naming_flags,
                             input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};

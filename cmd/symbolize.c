#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/input.h"
#include "cmd/steps/naming.h"
#include "cmd/steps/search.h"
#include "lib/base/file.h"
#include "lib/profile/encode.h"

#define DEFAULT_OUTPUT "profile.pb.gz"

static const struct flag flag_output = {"output", 'o', "FILE",
                                        "where the profile goes (" DEFAULT_OUTPUT ")"};
static const struct flag flag_coverage = {"coverage", 0, "FILE",
                                          "write what was named, by binary, as JSON"};
static const struct flag flag_require = {"require", 0, "PERCENT",
                                         "exit 3 unless this share of frames has names"};

/* Neither file need exist yet. */
static bool is_same_place(const char *path, const char *other)
{
    if (text_equals(path, "-") || text_equals(other, "-"))
        return text_equals(path, other);
    AUTO_FREE char *directory = path_directory(path);
    AUTO_FREE char *other_directory = path_directory(other);
    return file_is_same(path, other) || (text_equals(path_base_name(path), path_base_name(other)) &&
                                         file_is_same(directory, other_directory));
}

static struct error *open_coverage(const struct invocation *invocation, const char *profile_path,
                                   struct output **coverage)
{
    const char *path = flag_value(invocation, &flag_coverage, NULL);
    if (!path)
        return NULL;
    if (is_same_place(path, profile_path) || file_is_same(path, invocation->operands.items[0]))
        return error_hint(
            error_new(ERROR_USAGE, "--coverage %s is also the input or the output", path),
            "give it a file of its own");
    return input_open_output(invocation, path, false, coverage);
}

static void summarize(struct invocation *invocation, const struct input *input,
                      const struct naming_account *account, const char *path, double required)
{
    const double percent = account_named_percent(account);
    input_warn_of_losses(invocation, input);
    AUTO_FREE char *summary = input_summary(input);
    console_say(invocation->console, "wrote %s: %s, %s of frames named%s",
                text_equals(path, "-") ? "standard output" : path, summary,
                naming_share(account).text, percent < 100 ? "; unnamed are:" : "");
    naming_tell_gaps(invocation->console, account);
    if (percent < required) {
        console_warn(invocation->console,
                     "%.2f%% of frames have names, and --require asks for %g%%", percent, required);
        invocation->status = STATUS_GATE_NOT_MET;
    }
}

static struct error *run(struct invocation *invocation)
{
    double required = 0;
    TRY(flag_real(invocation, &flag_require, 0, 100, &required));
    AUTO(finder_destroy) struct finder *finder = NULL;
    TRY(search_open(invocation, SEARCH_NETWORK, &finder));
    const char *path = flag_value(invocation, &flag_output, DEFAULT_OUTPUT);
    AUTO(output_destroy) struct output *output = NULL;
    AUTO(output_destroy) struct output *coverage = NULL;
    TRY(open_coverage(invocation, path, &coverage));
    TRY(input_open_output(invocation, path, true, &output));

    SCOPED(input_deinit) struct input input = {0};
    TRY(input_read(invocation, invocation->operands.items[0], DEMAND_ANY, finder, &input));
    struct profile *profile = input.profile;
    SCOPED(account_deinit) struct naming_account account = naming_run(invocation, finder, profile);
    TRY(profile_encode(profile, invocation->budget, invocation->jobs, output));
    if (coverage) {
        account_write_json(&account, coverage);
        TRY(output_commit(coverage));
    }
    TRY(output_commit(output));
    summarize(invocation, &input, &account, path, required);
    return NULL;
}

const struct command command_symbolize = {
    .name = "symbolize",
    .summary = "name a profile's or a recording's frames from copied binaries",
    .operands = "[INPUT]",
    .description = "Adds functions, files, lines and inlined frames to a pprof profile or a\n"
                   "recording, so that pprof needs no binaries. Files are found by build ID,\n"
                   "whatever their names, and a wrong build names nothing.\n"
                   "\n"
                   "  perfport symbolize perf.data --binary-path sysroot:build\n"
                   "  perfport symbolize raw.pb.gz --binary-path bins.tar.gz --require 95\n",
    .default_operand = input_usual_path,
    .most_operands = 1,
    .flag_lists =
        FLAG_LISTS(FLAG_LIST(&flag_output), search_flags, naming_flags,
                   FLAG_LIST(&flag_coverage, &flag_require), input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};

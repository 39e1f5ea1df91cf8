#include "cmd/convert.h"

#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/input.h"
#include "cmd/steps/search.h"
#include "lib/profile/encode.h"

static const struct flag flag_output = {"output", 'o', "FILE",
                                        "write the profile here (default: profile.pb.gz)"};

struct error *convert_file(struct invocation *invocation, const char *recording_path,
                           const char *profile_path)
{
    AUTO(finder_destroy) struct finder *finder = NULL;
    AUTO(output_destroy) struct output *output = NULL;
    SCOPED(input_deinit) struct input input = {0};
    TRY(search_open(invocation, SEARCH_NETWORK, &finder));
    TRY(input_open_output(invocation, profile_path, true, &output));
    TRY(input_read(invocation, recording_path, DEMAND_RECORDING, finder, &input));
    TRY(profile_encode(input.profile, invocation->budget, invocation->jobs, output));
    TRY(output_commit(output));
    input_warn_of_losses(invocation, &input);
    AUTO_FREE char *summary = input_summary(&input);
    console_say(invocation->console, "converted %s to %s: %s", source_name(input.source),
                text_equals(profile_path, "-") ? "standard output" : profile_path, summary);
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const char *path = invocation->operands.items[0];
    return convert_file(invocation, path ? path : input_default_path(),
                        flag_value(invocation, &flag_output, "profile.pb.gz"));
}

const struct command command_convert = {
    .name = "convert",
    .summary = "turn a recording into a pprof profile",
    .operands = "[RECORDING]",
    .description = "Turns a recording from perfport record or perf record into a gzipped pprof\n"
                   "profile. It names what dies with the device: kernel, vDSO and JIT frames. The\n"
                   "rest leaves as build ID and offset, for perfport symbolize.\n\n"
                   "RECORDING is a file, a --threads directory, or - for standard input. The\n"
                   "default is the newer of perfport.data and perf.data.\n\n"
                   "Examples:\n"
                   "  perfport convert perf.data -o profile.pb.gz\n"
                   "  perf record -g -o - -- ./app | perfport convert - --comm app\n",
    .most_operands = 1,
    .flag_lists =
        FLAG_LISTS(FLAG_LIST(&flag_output), search_flags, input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};

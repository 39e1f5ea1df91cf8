#include "cmd/perf_to_profile.h"

#include <unistd.h>

#include "cmd/cli/flags.h"
#include "cmd/convert.h"

static const struct flag flag_input = {"input", 'i', "FILE", "read this recording"};
static const struct flag flag_output = {"output", 'o', "FILE", "write the profile here"};
static const struct flag flag_force = {"force", 'f', NULL, "replace the output if it exists"};
static const struct flag flag_unaligned = {
    "allow-unaligned", 'j', NULL, "accept the mappings of perf inject --jit, as is always done"};

static struct error *run(struct invocation *invocation)
{
    const char *input = flag_value(invocation, &flag_input, NULL);
    const char *output = flag_value(invocation, &flag_output, NULL);
    if (!input || !output)
        return error_new(ERROR_USAGE, "both -i and -o are needed");
    if (!flag_given(invocation, &flag_force) && access(output, F_OK) == 0)
        return error_hint(error_new(ERROR_INPUT, "%s already exists", output), "-f replaces it");
    return convert_file(invocation, input, output);
}

const struct command command_perf_to_profile = {
    .name = "perf_to_profile",
    .summary = "convert a recording for pprof",
    .operands = "",
    .description = "This is perfport convert, with the flags and the sample type names of the\n"
                   "converter that pprof runs when it is given a perf.data file.\n\n"
                   "Example:\n"
                   "  perf_to_profile -i perf.data -o profile.pb.gz -f\n",
    .is_run_by_pprof = true,
    .flag_lists = FLAG_LISTS(FLAG_LIST(&flag_input, &flag_output, &flag_force, &flag_unaligned)),
    .run = run,
};

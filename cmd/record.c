#include "cmd/record.h"

#include <unistd.h>

#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/messages/record_summary.h"
#include "cmd/steps/record_pack.h"
#include "cmd/steps/search.h"
#include "lib/base/clock.h"
#include "lib/base/limits.h"

#define DEFAULT_SYSTEM_FREQUENCY 99
#define SHORTEST_SECONDS 0.001
#define LONGEST_SECONDS 1e9
#define LARGEST_BUFFER_MIB 1024

static const struct flag flag_output = {"output", 'o', "FILE",
                                        "where the recording goes (default perfport.data)"};
static const struct flag flag_pid = {"pid", 'p', "PID,...", "record these running processes",
                                     .takes_more_numbers = true};
static const struct flag flag_children = {"children", 0, NULL,
                                          "with -p, also record their existing children"};
static const struct flag flag_cgroup = {"cgroup", 0, "PATH", "record a cgroup, and those below it"};
static const struct flag flag_all = {"all", 'a', NULL, "record every process"};
static const struct flag flag_frequency = {"frequency", 'F', "HZ",
                                           "samples a second (default 499, or 99 with -a)"};
static const struct flag flag_off_cpu = {"off-cpu", 0, NULL, "also record where threads wait"};
static const struct flag flag_sampled_event = {
    "event", 'e', "EVENT,...", "sample these, such as page-faults or cycles, and not CPU time"};
static const struct flag flag_duration = {"duration", 'd', "SECONDS", "stop after this long"};
static const struct flag flag_compress = {"compress", 'z', NULL, "compress the recording"};
/* The choices of these two are in the order of their enums. */
static const struct flag flag_unwind = {"unwind", 0, "auto|fp|later",
                                        "unwind now, by frame pointers, or in symbolize"};
static const struct flag flag_backend = {"backend", 0, "auto|bpf|perf",
                                         "how to sample (default BPF, else perf events)"};
static const struct flag flag_runtimes = {
    "runtimes", 0, "NAME,...", "auto (the default), none, or some of those that doctor lists"};
static const struct flag flag_buffer_size = {"buffer-size", 0, "MIB",
                                             "room for samples that wait (default 4 to 16)"};
static const struct flag flag_stack_size = {
    "stack-size", 0, "KIB", "the most of a stack to copy (default 128, or 32 without BPF)"};

static struct error *read_target(const struct invocation *invocation, pid_list *pids,
                                 struct record_target *target)
{
    TRY(flag_pids(invocation, &flag_pid, pids));
    *target = (struct record_target){
        .command = invocation->operands.count ? invocation->operands.items : NULL,
        .pids = pids->items,
        .pid_count = pids->count,
        .has_children = flag_given(invocation, &flag_children),
        .cgroup = flag_value(invocation, &flag_cgroup, NULL),
    };
    const bool is_given[] = {
        [TARGET_COMMAND] = target->command,
        [TARGET_PROCESSES] = pids->count,
        [TARGET_CGROUP] = target->cgroup,
        [TARGET_SYSTEM] = flag_given(invocation, &flag_all),
    };
    size_t count = 0;
    for (enum target_kind kind = 0; kind < COUNT_OF(is_given); kind++) {
        if (is_given[kind]) {
            target->kind = kind;
            count++;
        }
    }
    if (count == 1 && target->has_children && target->kind != TARGET_PROCESSES)
        return error_hint(error_new(ERROR_USAGE, "--children goes with -p"),
                          "leave it out: every other target includes its children");
    if (count == 1)
        return NULL;
    struct error *error = error_new(ERROR_USAGE, "%s: a command after --, -p, --cgroup or -a",
                                    count ? "give only one target" : "say what to record");
    return count && target->command ? error_hint(error, "to record for a set time, use -d SECONDS")
                                    : error;
}

static struct error *read_numbers(const struct invocation *invocation,
                                  struct record_options *options)
{
    const bool is_system = options->target.kind == TARGET_SYSTEM;
    uint64_t frequency = is_system ? DEFAULT_SYSTEM_FREQUENCY : DEFAULT_FREQUENCY;
    uint64_t buffer_mib = 0, stack_kib = 0;
    double seconds = 0;
    /* The recorder holds the rate to the kernel's own limit, and names that. */
    TRY(flag_integer(invocation, &flag_frequency, 1, INT32_MAX, &frequency));
    TRY(flag_real(invocation, &flag_duration, SHORTEST_SECONDS, LONGEST_SECONDS, &seconds));
    TRY(flag_integer(invocation, &flag_buffer_size, 1, LARGEST_BUFFER_MIB, &buffer_mib));
    TRY(flag_integer(invocation, &flag_stack_size, 1, LARGEST_STACK_KIB, &stack_kib));
    options->frequency = (uint32_t)frequency;
    options->duration = (uint64_t)(seconds * (double)NANOS_PER_SECOND);
    options->buffer_bytes = (size_t)buffer_mib * MIB;
    options->stack_bytes = (size_t)stack_kib * KIB;
    return NULL;
}

static struct error *record(struct invocation *invocation, struct record_options *options)
{
#if WITH_RECORD
    SCOPED(text_list_deinit) text_list runtimes = {0};
    text_list_split(&runtimes, flag_value(invocation, &flag_runtimes, "auto"), ',');
    TRY(record_choose_runtimes(&runtimes, &options->runtimes));
    options->has_named_runtimes = !text_list_contains(&runtimes, "auto");
    SCOPED(record_result_deinit) struct record_result result = {0};
    TRY(record_run(options, &result));
    record_summary_print(invocation->console, options, &result);
    invocation->status = result.status;
    return NULL;
#else
    (void)invocation;
    (void)options;
    return error_no_recorder();
#endif
}

static struct error *run(struct invocation *invocation)
{
    SCOPED(text_list_deinit) text_list events = {0};
    flag_split(invocation, &flag_sampled_event, ',', &events);
    if (flag_given(invocation, &flag_sampled_event) && !events.count)
        return error_new(ERROR_USAGE, "-e needs the name of an event");
    struct record_options options = {
        .events = events,
        .records_waits = flag_given(invocation, &flag_off_cpu),
        .path = flag_value(invocation, &flag_output, "perfport.data"),
        .compresses = flag_given(invocation, &flag_compress),
        .unwind = (enum unwind_mode)flag_choice(invocation, &flag_unwind, UNWIND_MODE_AUTO),
        .backend = (enum backend)flag_choice(invocation, &flag_backend, BACKEND_AUTO),
        .recorder_name = "perfport " PERFPORT_VERSION,
        .observer = &invocation->console->observer,
    };
    AUTO_VEC pid_list pids = {0};
    TRY(read_target(invocation, &pids, &options.target));
    TRY(read_numbers(invocation, &options));
    AUTO(finder_destroy) struct finder *finder = NULL;
    TRY(search_open(invocation, SEARCH_LOCAL, &finder));
    options.finder = finder;
    AUTO(record_packer_destroy) struct record_packer *packer = NULL;
    TRY(record_packer_open(invocation, &options, &packer));
    TRY(record(invocation, &options));
    return record_packer_finish(packer);
}

const struct command command_record = {
    .name = "record",
    .summary = "sample where a command, processes, a cgroup or the system spend CPU time",
    .operands = "(-- COMMAND... | -p PID,... | --cgroup PATH | -a)",
    .description =
        "Samples whole stacks of unmodified programs, and writes a recording in perf's\n"
        "format. It stops when the target ends, when -d runs out, or on Ctrl-C, and exits\n"
        "with the command's status. 'perfport doctor' tells what this machine allows.\n"
        "\n"
        "  perfport record -- ./server --port 8080\n"
        "  perfport record -p 1234 -d 30 -o server.data\n"
        "  perfport record --off-cpu -p 1234 -d 10\n"
        "  perfport record -e page-faults -- ./loader\n"
        "  perfport record --unwind later -- ./stripped-arm-program\n",
    .most_operands = SIZE_MAX,
    .takes_command_line = true,
    .flag_lists =
        FLAG_LISTS(FLAG_LIST(&flag_output, &flag_pid, &flag_children, &flag_cgroup, &flag_all,
                             &flag_frequency, &flag_off_cpu, &flag_sampled_event, &flag_duration,
                             &flag_compress, &flag_unwind, &flag_backend, &flag_runtimes,
                             &flag_binary_path, &flag_pack, &flag_buffer_size, &flag_stack_size)),
    .run = run,
};

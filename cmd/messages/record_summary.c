#include "cmd/messages/record_summary.h"

#include <inttypes.h>

#include "cmd/messages/stops.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/space/code_kind.h"

/* A few stacks always stop short; below this share, their cause is only a detail. */
#define NOTABLE_PERCENT 2.0
/* Every task leaves part of a period unsampled, and a virtual CPU that is held up skips some. */
#define NOTABLE_UNSAMPLED_PERCENT 25.0
#define NOTABLE_UNSAMPLED_COUNT 25
/* /proc counts CPU time in ticks of 10 ms. */
#define NOTABLE_CHILD_NANOS (30 * NANOS_PER_MILLI)
#define NOTABLE_CHILD_FRACTION 10
/* A target is mostly idle if it wants less of one CPU than this, for long enough to tell. */
#define IDLE_PERCENT 33.0
#define SHORTEST_IDLE_RUN (300 * NANOS_PER_MILLI)

static double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* All the stacks with this cause, and the binary that most of them stop in. */
static struct stop_total total_for(const struct stop_totals *stops, enum stop_cause cause)
{
    struct stop_total total = {cause};
    vec_each (stop, &stops->list) {
        if (stop->cause != cause)
            continue;
        total.samples += stop->samples;
        total.binary = total.binary ? total.binary : stop->binary;
    }
    return total;
}

static void print_short_stacks(struct console *console, const struct record_result *result)
{
    const struct stop_context context = {result->backend == BACKEND_BPF, result->stack_bytes};
    for (enum stop_cause cause = 0; cause < STOP_CAUSE_COUNT; cause++) {
        const struct stop_total total = total_for(&result->stops, cause);
        if (!total.samples)
            continue;
        const double share = percent_of(total.samples, result->stack_count);
        AUTO_FREE char *where = stop_describe_place(&total, context);
        AUTO_FREE char *message = xasprintf("%.1f%% of stacks stop short %s", share, where);
        const char *remedy = stop_remedy(&total, context);
        if (share < NOTABLE_PERCENT) {
            console_detail(console, "%s", message);
            continue;
        }
        console_warn(console, "%s", message);
        if (remedy)
            console_follow_up(console, "%s", remedy);
    }
}

static void print_script_losses(struct console *console, const struct record_result *result)
{
    static const char *const causes[] = {
        [SCRIPT_NOT_WALKED] = "interpreter frames need BPF, and an event that is no tracepoint",
        [SCRIPT_NOT_UNWOUND] = "they need --unwind auto",
        [SCRIPT_NOT_YET_KNOWN] = "their process or thread had only just started",
        [SCRIPT_CHANGING] = "the interpreter was changing its frames",
        [SCRIPT_OTHER_THREAD] = "their thread was not the one that the interpreter says is running",
        [SCRIPT_CODE_GONE] =
            "their code was freed, or their process ended, before its names could be read",
        [SCRIPT_FORBIDDEN] = "reading their names needs CAP_SYS_PTRACE",
    };
    const struct script_account *scripts = &result->scripts;
    if (scripts->refusal)
        console_warn(console, "%s", scripts->refusal);
    for (enum script_loss loss = SCRIPT_NOT_WALKED; loss < SCRIPT_LOSS_COUNT; loss++) {
        const double share = percent_of(scripts->samples[loss], result->stack_count);
        if (scripts->samples[loss])
            (share < NOTABLE_PERCENT ? console_detail : console_warn)(
                console, "%.1f%% of samples have no %s frames: %s", share, scripts->runtime,
                causes[loss]);
    }
}

static void print_losses(struct console *console, const struct record_result *result)
{
    const uint64_t lost = result->lost_count;
    if (lost) {
        console_warn(console, "%" PRIu64 " sample%s lost (%.1f%%): the recorder fell behind", lost,
                     text_plural(lost), percent_of(lost, lost + result->sample_count));
        console_follow_up(console, "lower -F, raise --buffer-size, or use --unwind fp");
    }
    if (result->gap_count) {
        console_warn(console,
                     "the recorder missed some mappings and new processes, as it fell "
                     "behind; frames that they could affect are left unnamed, in " MISSED_MAPPING);
        console_follow_up(console, "lower -F, or give the recorder more CPU time");
    }
    if (result->has_contested_frames)
        console_say(console, "some generated code has no name: its runtime reused addresses, and "
                             "its list does not show which function had them at the time");
    if (result->throttle_count) {
        console_warn(console, "the kernel paused the sampling %" PRIu64 " time%s for its cost",
                     result->throttle_count, text_plural(result->throttle_count));
        console_follow_up(console, "lower -F");
    }
}

/* Returns whether there was any to speak of. */
static bool print_unsampled_time(struct console *console, const struct record_result *result)
{
    if (result->was_detached) {
        console_warn(console, "most of the command's CPU time is missing: the kernel stops "
                              "sampling a program that is set-user-ID, gains capabilities or is "
                              "unreadable");
        console_follow_up(console, "record it as root, with -p once it runs, --cgroup or -a");
        return true;
    }
    const uint64_t due = result->due_count;
    const uint64_t missing = due - MIN_OF(due, result->clock_count);
    const double share = percent_of(missing, due);
    if (missing < NOTABLE_UNSAMPLED_COUNT || share < NOTABLE_UNSAMPLED_PERCENT)
        return false;
    console_warn(console,
                 "%.0f%% of the CPU time gave no samples, as happens when threads and processes "
                 "end within a few periods of %.3g ms",
                 share, (double)result->clock_period / (double)NANOS_PER_MILLI);
    console_follow_up(console,
                      "raise -F, or use --cgroup or -a, which sample CPUs and not threads");
    return true;
}

/* These only send a request, and so their work is not among their children's. */
static void print_work_elsewhere(struct console *console, const struct record_target *target)
{
    static const char *const clients[] = {"docker", "docker-compose", "nerdctl",
                                          "ctr",    "crictl",         "kubectl"};
    for (size_t i = 0; target->kind == TARGET_COMMAND && i < COUNT_OF(clients); i++) {
        if (!text_equals(path_base_name(target->command[0]), clients[i]))
            continue;
        console_warn(console,
                     "a daemon runs the containers for %s, so they are not in this recording",
                     clients[i]);
        console_follow_up(console, "record one with -p or --cgroup, or all with -a");
    }
}

/* Returns whether they were. */
static bool print_busy_children(struct console *console, const struct record_result *result)
{
    const uint64_t sampled_nanos = result->clock_count * result->clock_period;
    if (result->left_out_nanos <
        MAX_OF(NOTABLE_CHILD_NANOS, sampled_nanos / NOTABLE_CHILD_FRACTION))
        return false;
    console_warn(
        console,
        "children that were already running used %.2f s of CPU time, and are not in this recording",
        (double)result->left_out_nanos / (double)NANOS_PER_SECOND);
    console_follow_up(console, "add --children");
    return true;
}

static double seconds_of(uint64_t nanos)
{
    return (double)nanos / (double)NANOS_PER_SECOND;
}

static void print_waits(struct console *console, const struct wait_account *waits)
{
    const double share = percent_of(waits->nanos_without_stack, waits->nanos);
    if (waits->gap_count) {
        console_warn(console, "some waits are missing: the recorder fell behind the switches");
        console_follow_up(console, "record fewer threads, or give the recorder more CPU time");
    }
    if (share < NOTABLE_PERCENT)
        return;
    console_warn(
        console, "%.1f%% of the waiting has no stack: %s", share,
        waits->forbidden_count
            ? "reading a thread that is already blocked needs CAP_SYS_PTRACE"
            : "those waits were not among the ones sampled, and ended before they could be read");
    if (waits->forbidden_count)
        console_follow_up(console, "run as root (in Docker, add --cap-add SYS_PTRACE)");
}

static void print_idleness(struct console *console, const struct record_options *options,
                           const struct record_result *result)
{
    const double share = percent_of(result->cpu_nanos, result->duration);
    if (!options->records_waits && options->target.kind <= TARGET_PROCESSES &&
        result->clock_period && result->duration >= SHORTEST_IDLE_RUN &&
        share + percent_of(result->run_delay, result->duration) < IDLE_PERCENT)
        console_say(console,
                    "the target was mostly idle, on a CPU for %.0f%% of the time; --off-cpu shows "
                    "where it waits",
                    share);
}

static void print_emptiness(struct console *console, const struct record_options *options)
{
    if (options->events.count) {
        console_warn(console, "no samples: the target caused none of those events, or too few");
        return;
    }
    console_warn(console, "no samples: the target %s",
                 options->target.kind == TARGET_COMMAND ? "ran too briefly, or only waited"
                                                        : "used no CPU time");
    console_follow_up(console, "record while it is busy, for longer, or with a higher -F");
}

static void print_unseen(struct console *console, const struct record_options *options,
                         const struct record_result *result)
{
    if (result->outside_count) {
        console_warn(console, "%" PRIu64 " sample%s from outside this PID namespace left out",
                     result->outside_count, text_plural(result->outside_count));
        console_follow_up(console,
                          "record from the host, or share its PIDs (docker run --pid host)");
    }
    if (result->ignored_map) {
        console_warn(console, "%s", result->ignored_map);
        console_follow_up(console, "have the runtime write it again, and record once more");
    }
    if (result->hidden_count) {
        console_warn(console, "the mappings of %" PRIu64 " process%s could not be read",
                     result->hidden_count, result->hidden_count == 1 ? "" : "es");
        console_follow_up(console,
                          "for other users' processes, run as root or with CAP_SYS_PTRACE");
    }
    if (result->was_short_of_descriptors) {
        console_warn(console, "too many open files: some binaries could not be opened");
        console_follow_up(console, "raise the limit (ulimit -n)");
    }
    if (result->has_unsampled_cpu)
        console_warn(console, "a CPU was plugged in during the recording, and was not sampled");
    const bool has_busy_children = print_busy_children(console, result);
    if (print_unsampled_time(console, result) || has_busy_children)
        return;
    if (!result->sample_count && !result->lost_count && !result->waits.nanos)
        print_emptiness(console, options);
    print_idleness(console, options, result);
}

void record_summary_print(struct console *console, const struct record_options *options,
                          const struct record_result *result)
{
    const uint64_t count = result->sample_count;
    print_short_stacks(console, result);
    print_losses(console, result);
    print_script_losses(console, result);
    print_waits(console, &result->waits);
    print_unseen(console, options, result);
    print_work_elsewhere(console, &options->target);
    AUTO_VEC byte_buffer remark = {0};
    if (options->records_waits)
        buffer_printf(&remark, ", %.2f s of waits", seconds_of(result->waits.nanos));
    if (result->unwind == UNWIND_MODE_AUTO && result->stack_count)
        buffer_printf(&remark, ", %.1f%% whole stacks",
                      percent_of(result->stack_count - result->stops.samples, result->stack_count));
    else if (result->unwind == UNWIND_MODE_LATER)
        buffer_print(&remark, ", stacks to be unwound later");
    console_detail(console, "backend %s, unwinding %s, %u Hz", backend_name(result->backend),
                   unwind_mode_name(result->unwind), options->frequency);
    console_say(console, "wrote %s (%s): %" PRIu64 " sample%s in %.1f s%s",
                text_equals(options->path, "-") ? "standard output" : options->path,
                text_size(result->file_bytes).text, count, text_plural(count),
                seconds_of(result->duration), buffer_text(&remark));
}

#include "record/record.h"

#include <poll.h>

#include "lib/base/background.h"
#include "lib/base/clock.h"
#include "record/child.h"
#include "record/host/refusal.h"
#include "record/runtimes/code_lists.h"
#include "record/session.h"
#include "record/target.h"

/* How long a sample may wait in a ring: briefly at first, as early ones teach where stacks end. */
#define SHORTEST_ROUND (10 * NANOS_PER_MILLI)
#define LONGEST_ROUND (250 * NANOS_PER_MILLI)
/* How long a command has to end, once asked, before the file is finished without it. */
#define GRACE_SECONDS 5
#define WORKING_DESCRIPTORS 12
#define CHECK_INTERVAL (500 * NANOS_PER_MILLI)
/* A command's CPU time has some from before its exec, and may be counted in whole ticks. */
#define UNWATCHED_SLACK (50 * NANOS_PER_MILLI)

/* The parts of a run, in the order in which they are set up. */
struct run {
    const struct record_options *options;
    struct host_platform platform;
    struct host_access access;
    struct stop_signals signals;
    struct recording_writer writer;
    struct child_process child;
    struct code_lists code_lists;
    struct capture capture;
    struct record_session *session;
    struct attached_processes processes;
    uint64_t next_check_time;
    uint64_t start_time;
    uint64_t first_run_delay, last_run_delay; /* Of the target's first thread. */
    bool is_out_of_time;
};

const char *backend_name(enum backend backend)
{
    return (const char *const[]){"auto", "bpf", "perf"}[backend];
}

const char *unwind_mode_name(enum unwind_mode mode)
{
    return (const char *const[]){"auto", "fp", "later"}[mode];
}

static void run_deinit(struct run *run)
{
    attached_processes_deinit(&run->processes);
    session_destroy(run->session);
    code_lists_deinit(&run->code_lists);
    capture_deinit(&run->capture);
    child_deinit(&run->child);
    writer_deinit(&run->writer);
    signals_deinit(&run->signals);
    platform_deinit(&run->platform);
}

static void tell_limits(const struct run *run)
{
    const struct observer *observer = run->options->observer;
    const struct capture *capture = &run->capture;
    const bool samples_kernel = capture->events.samples_kernel;
    if (capture->why_not_bpf)
        observer_tell(observer, NOTICE_INFO, "using plain perf events%s: %s",
                      samples_kernel ? "" : ", without time in the kernel",
                      capture->why_not_bpf->message);
    if (!samples_kernel) {
        AUTO(error_destroy) struct error *why = refusal_of_kernel_samples(&run->access);
        observer_tell(observer, capture->why_not_bpf ? NOTICE_DETAIL : NOTICE_INFO,
                      "time in the kernel is left out: %s", why->message);
    }
    if (capture->sampler && bpf_sampler_leaves_kernel_samples(capture->sampler))
        observer_tell(observer, NOTICE_DETAIL,
                      "samples in the kernel come from the perf event, as BPF cannot read a "
                      "task's registers here");
}

/* Without these, every look at /proc or at a binary would fail, and for no reason that we could
 * see. */
static struct error *require_descriptors(void)
{
    return access_has_descriptors(WORKING_DESCRIPTORS) ? NULL : refusal_of_descriptors();
}

static struct error *prepare(struct run *run)
{
    const struct record_options *options = run->options;
    const struct record_target *target = &options->target;
    /* Opening a FIFO waits for its reader, and a signal must still be able to end that. */
    TRY(writer_init(&run->writer, options->path));
    TRY(signals_init(&run->signals));
    run->access = access_inspect();
    code_lists_init(&run->code_lists, options);
    /* The command keeps the limits that we were given. */
    if (target->kind == TARGET_COMMAND)
        TRY(child_fork(&run->child, target->command, &run->code_lists.settings, &run->signals,
                       destination_is_standard_output(&run->writer.destination)));
    access_raise_limits();
    mapped_files_survive_truncation();
    TRY(require_descriptors());
    TRY(capture_init(&run->capture, &run->platform, &run->access, options));
    TRY(require_descriptors());
    run->session = session_create(options, &run->capture, &run->writer, &run->code_lists);
    if (target->kind == TARGET_COMMAND)
        return perf_events_attach(&run->capture.events,
                                  (struct event_subject){SUBJECT_COMMAND, run->child.pid});
    return target_attach(options, &run->capture, &run->session->tracker, &run->processes);
}

/* The file comes first: once the command runs, a failure would have to kill it at its work. */
static struct error *publish_and_release(struct run *run)
{
    struct recording_file *destination = &run->writer.destination;
    SCOPED(signals_release) sigset_t earlier_mask = signals_hold();
    struct error *error = destination_publish(destination);
    if (!error && run->child.pid)
        error = child_release(&run->child);
    if (error)
        destination_deinit(destination);
    else
        destination_confirm(destination);
    return error;
}

/* A target that a busy machine keeps off the CPU is not idle. Its figure goes when it is reaped. */
static uint64_t run_delay(const struct run *run)
{
    const id_list *running = &run->processes.running;
    const uint32_t pid = running->count ? running->items[0] : (uint32_t)run->child.pid;
    return pid && run->access.has_own_proc ? proc_run_delay(pid) : 0;
}

static struct error *start(struct run *run)
{
    TRY(require_descriptors());
    tell_limits(run);
    TRY(writer_begin(&run->writer));
    TRY(writer_flush(&run->writer));
    run->first_run_delay = run->last_run_delay = run_delay(run);
    run->start_time = platform_time(&run->platform);
    session_start(run->session, !run->child.pid);
    return publish_and_release(run);
}

/* True if there was a request to stop. The command hears of it too. */
static bool pass_on_signal(const struct run *run)
{
    const struct stop_request request = signals_take(&run->signals);
    if (request.signal_number && !request.is_from_terminal)
        child_signal(&run->child, request.signal_number);
    return request.signal_number;
}

static bool has_target_ended(struct run *run)
{
    const enum target_kind kind = run->options->target.kind;
    if (kind == TARGET_COMMAND)
        return child_has_ended(&run->child);
    return kind == TARGET_PROCESSES &&
           target_has_ended(&run->session->tracker, &run->processes.running);
}

static uint64_t time_left(const struct run *run)
{
    const uint64_t duration = run->options->duration;
    const uint64_t elapsed = platform_time(&run->platform) - run->start_time;
    return duration ? duration - MIN_OF(elapsed, duration) : UINT64_MAX;
}

static void look_around(struct run *run)
{
    const uint64_t now = platform_time(&run->platform);
    if (now < run->next_check_time)
        return;
    run->next_check_time = now + CHECK_INTERVAL;
    child_watch_update(&run->processes.left_out);
}

/* Returns whether a signal stopped it. */
static bool sample_until_stopped(struct run *run)
{
    struct record_session *session = run->session;
    for (;;) {
        const uint64_t longest_pause = session_run_round(session);
        look_around(run);
        if (pass_on_signal(run))
            return true;
        const uint64_t left = time_left(run);
        const uint64_t delay = run_delay(run);
        run->last_run_delay = MAX_OF(run->last_run_delay, delay);
        if (has_target_ended(run) || session->write_failure)
            return false;
        run->is_out_of_time = !left;
        if (run->is_out_of_time)
            return false;
        /* A command has the terminal to itself. */
        if (!run->child.pid)
            observer_progress(run->options->observer, "recording (Ctrl-C ends it)",
                              run->writer.size, 0);
        const uint64_t age = platform_time(&run->platform) - run->start_time;
        const uint64_t interval = MIN_OF(SHORTEST_ROUND + age, LONGEST_ROUND);
        const uint64_t map_pause = tracker_watch_maps(&session->tracker);
        const uint64_t pause = MIN_OF(map_pause, longest_pause);
        capture_wait(&run->capture, run->signals.fd, MIN_OF(MIN_OF(left, interval), pause));
    }
}

static void await_child(struct run *run, uint64_t nanos)
{
    const uint64_t begin = platform_time(&run->platform);
    while (!child_has_ended(&run->child) && platform_time(&run->platform) - begin < nanos) {
        struct pollfd signals = {run->signals.fd, POLLIN};
        poll(&signals, 1, LONGEST_ROUND / NANOS_PER_MILLI);
        pass_on_signal(run);
    }
}

/* A command is not ended because its profile could not be written. */
static void let_child_go_on(struct run *run)
{
    if (child_has_ended(&run->child))
        return;
    observer_tell(run->options->observer, NOTICE_WARNING, "%s; %s goes on, unrecorded",
                  run->session->write_failure->message, run->child.name);
    await_child(run, time_left(run));
    run->is_out_of_time = !time_left(run);
}

static void finish(struct run *run, bool was_signalled)
{
    if (run->session->write_failure && !was_signalled)
        let_child_go_on(run);
    if (run->is_out_of_time)
        child_signal(&run->child, SIGTERM);
    /* A JVM writes its names as it exits. */
    await_child(run, GRACE_SECONDS * NANOS_PER_SECOND);
    session_finish(run->session);
    if (run->is_out_of_time && !child_has_ended(&run->child)) {
        observer_tell(run->options->observer, NOTICE_WARNING,
                      "%s was still running %d s after SIGTERM, and has been killed",
                      run->child.name, GRACE_SECONDS);
        child_signal(&run->child, SIGKILL);
    }
    await_child(run, UINT64_MAX);
}

/* Finds CPU time that gave no samples, and that the kernel does not report as lost. */
static void account_for_time(const struct run *run, bool ran_to_end, struct record_result *result)
{
    const struct perf_events *events = &run->capture.events;
    const sampled_event_list *sampled = &run->capture.sampled;
    size_t clock = 0;
    while (clock < sampled->count && !sampled_event_is_clock(&sampled->items[clock]))
        clock++;
    if (clock == sampled->count)
        return;
    const struct sampled_event *event = &sampled->items[clock];
    result->clock_period = sampled_event_weight(event, run->options->frequency);
    result->clock_count = run->session->sample_counts[clock] + run->session->lost_counts[clock];
    /* The clocks of whole CPUs run on while those are idle. */
    if (run->options->target.kind > TARGET_PROCESSES)
        return;
    const uint64_t watched = result->cpu_nanos = event_set_read(&events->set, clock).count;
    result->run_delay = run->last_run_delay - run->first_run_delay;
    /* A busy hypervisor skips ticks too, but an ending task leaves at most a period on each CPU. */
    const uint64_t most_due =
        result->clock_count + run->session->tracker.tasks.exit_count * run->platform.online_count;
    if (events->samples_kernel && !result->throttle_count && !event->excludes_kernel &&
        !event->excludes_user)
        result->due_count = MIN_OF(watched / result->clock_period, most_due);
    result->was_detached = ran_to_end && run->child.user_nanos > 2 * watched + UNWATCHED_SLACK;
}

/* Where we do not know the registers, the kernel may still know the frame pointers. */
static struct error *fit_to_platform(const struct host_platform *platform,
                                     struct record_options *options)
{
    if (platform->register_mask || options->unwind == UNWIND_MODE_FP)
        return NULL;
    if (options->unwind == UNWIND_MODE_LATER)
        return refusal_of_unwinding(platform->names.machine);
    observer_tell(options->observer, NOTICE_INFO,
                  "following frame pointers: stacks cannot be unwound on %s",
                  platform->names.machine);
    options->unwind = UNWIND_MODE_FP;
    return NULL;
}

struct error *record_run(const struct record_options *options, struct record_result *result)
{
    struct record_options fitted = *options;
    SCOPED(run_deinit)
    struct run run = {
        .options = &fitted,
        .signals.fd = -1,
        .writer.destination.fd = -1,
        .child.channel = -1,
    };
    platform_init(&run.platform);
    TRY(fit_to_platform(&run.platform, &fitted));
    TRY(prepare(&run));
    TRY(start(&run));
    const bool was_signalled = sample_until_stopped(&run);
    session_stop(run.session);
    result->duration = run.session->stop_time - run.start_time;
    child_watch_update(&run.processes.left_out);
    result->left_out_nanos = child_watch_nanos(&run.processes.left_out);
    result->has_unsampled_cpu = platform_has_unlisted_cpu(&run.platform);
    const bool ran_to_end = !run.child.pid;
    finish(&run, was_signalled);
    session_summarize(run.session, result);
    account_for_time(&run, ran_to_end, result);
    result->status = run.is_out_of_time ? 0 : run.child.status;
    if (run.writer.destination.is_stream)
        return TAKE(run.session->write_failure);
    TRY(destination_verify(&run.writer.destination, run.writer.size, options->observer));
    return error_hint(TAKE(run.session->write_failure),
                      "it holds the samples up to then, and converts; for a smaller file, use -z "
                      "or a lower -F");
}

void record_result_deinit(struct record_result *result)
{
    stop_totals_deinit(&result->stops);
    free(result->ignored_map);
    free(result->scripts.refusal);
}

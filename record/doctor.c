#include "record/doctor.h"

#include <errno.h>
#include <limits.h>

#include "lib/kernel/kallsyms.h"
#include "record/events/capture.h"
#include "record/host/refusal.h"
#include "record/runtimes/runtime.h"
#include "record/target.h"

struct examination {
    struct diagnosis *diagnosis;
    struct host_platform platform;
    struct host_access access;
    struct record_options options;
};

/* Takes `problem`, which has the status `severity`. With none, the check passes as `format` says.
 */
PRINTF_LIKE(5)
static void conclude(struct examination *examination, const char *name, struct error *problem,
                     enum check_status severity, const char *format, ...)
{
    struct doctor_check check = {name, problem ? severity : CHECK_OK};
    if (problem) {
        check.detail = TAKE(problem->message);
        check.remedy = TAKE(problem->hint);
        error_destroy(problem);
    } else {
        va_list arguments;
        va_start(arguments, format);
        check.detail = xvasprintf(format, arguments);
        va_end(arguments);
    }
    examination->diagnosis->can_record &= check.status != CHECK_BLOCKED;
    vec_push(&examination->diagnosis->checks, check);
}

/* The events are opened and never started. */
static void check_events(struct examination *examination)
{
    const struct host_access *access = &examination->access;
    struct record_options options = examination->options;
    options.backend = BACKEND_PERF;
    SCOPED(capture_deinit) struct capture capture;
    struct error *problem = capture_init(&capture, &examination->platform, access, &options);
    const bool works = !problem;
    conclude(examination, "perf-events", problem, CHECK_BLOCKED,
             "commands and processes can be sampled (kernel.perf_event_paranoid is %d)",
             access->paranoia);
    if (!works)
        return;
    conclude(examination, "locked-memory",
             capture.events.has_shrunk ? refusal_of_ring(access, EPERM) : NULL, CHECK_LIMITED,
             "the buffers fit");
    conclude(examination, "kernel-samples",
             capture.events.samples_kernel ? NULL : refusal_of_kernel_samples(access),
             CHECK_LIMITED, "time in the kernel is sampled too");
    conclude(examination, "whole-system", perf_events_try_system(&capture.events), CHECK_LIMITED,
             "-a works, on %zu online CPU%s", examination->platform.online_count,
             text_plural(examination->platform.online_count));
}

static struct error *try_bpf(const struct examination *examination, bool *needs_perf_event)
{
    struct record_options options = examination->options;
    options.backend = BACKEND_BPF;
    SCOPED(capture_deinit) struct capture capture;
    TRY(capture_init(&capture, &examination->platform, &examination->access, &options));
    *needs_perf_event = bpf_sampler_leaves_kernel_samples(capture.sampler);
    return NULL;
}

static void check_bpf(struct examination *examination)
{
    bool needs_perf_event = false;
    struct error *problem = try_bpf(examination, &needs_perf_event);
    /* BPF runs on perf events, so while those are refused, its own remedies are no way out. */
    if (problem && !examination->diagnosis->can_record)
        error_hint(problem, "see to perf-events first, which both backends need");
    examination->diagnosis->backend = problem ? BACKEND_PERF : BACKEND_BPF;
    conclude(examination, "bpf", problem, CHECK_LIMITED, "the program loads%s",
             needs_perf_event ? "; samples in the kernel come from the perf event" : "");
}

static void check_runtimes(struct examination *examination)
{
    const bool has_bpf = examination->diagnosis->backend == BACKEND_BPF;
    AUTO_VEC byte_buffer working = {0};
    AUTO_VEC byte_buffer lacking = {0};
    for (size_t i = 0; runtime_at(i); i++) {
        const struct runtime *runtime = runtime_at(i);
        byte_buffer *list = has_bpf || !runtime->read_code ? &working : &lacking;
        buffer_printf(list, "%s%s", list->count ? ", " : "", runtime->name);
    }
    conclude(examination, "runtimes",
             lacking.count
                 ? error_hint(error_new(ERROR_SYSTEM,
                                        "interpreter frames need BPF, so %s show only native ones",
                                        buffer_text(&lacking)),
                              "see to bpf; %s work without it", buffer_text(&working))
                 : NULL,
             CHECK_LIMITED, "functions are shown for %s", buffer_text(&working));
}

static void check_policies(struct examination *examination)
{
    const struct host_access *access = &examination->access;
    struct error *filter = NULL;
    if (access->perf_call == CALL_FILTERED)
        filter = refusal_of_event(access, REACH_OWN_PROCESS, EPERM);
    else if (access->bpf_call == CALL_FILTERED)
        filter = refusal_of_filtered_bpf();
    conclude(examination, "seccomp", filter,
             access->perf_call == CALL_FILTERED ? CHECK_BLOCKED : CHECK_LIMITED,
             "no filter is in the way");
    conclude(examination, "lockdown",
             access->lockdown == LOCKDOWN_CONFIDENTIALITY
                 ? refusal_of_lockdown("BPF programs that read memory")
                 : NULL,
             CHECK_LIMITED, "%s",
             access->lockdown == LOCKDOWN_NONE ? "none is reported" : "integrity, which allows it");
}

static void check_names(struct examination *examination)
{
    AUTO(kallsyms_destroy) struct kallsyms *symbols = NULL;
    struct error *problem = kallsyms_load("/proc/kallsyms", &symbols);
    conclude(examination, "kernel-names", problem, CHECK_LIMITED, "/proc/kallsyms has %zu symbols",
             symbols ? kallsyms_count(symbols) : 0);
}

static void check_surroundings(struct examination *examination)
{
    const struct host_access *access = &examination->access;
    conclude(examination, "pid-namespace", refusal_of_proc(access), CHECK_LIMITED, "%s",
             access->pid_namespace_inode
                 ? "this is not the host's: only processes inside it can be recorded"
                 : "this is the host's: every process can be seen");
    AUTO_FREE char *cgroups = target_cgroup_mount_point();
    conclude(examination, "cgroups",
             cgroups ? NULL
                     : error_hint(error_new(ERROR_SYSTEM, "--cgroup has no hierarchy to follow"),
                                  "mount -t cgroup2 none /sys/fs/cgroup"),
             CHECK_LIMITED, "--cgroup takes the directories under %s", cgroups ? cgroups : "");
    const char *machine = examination->platform.names.machine;
    conclude(examination, "unwinding",
             examination->platform.register_mask ? NULL : refusal_of_unwinding(machine),
             CHECK_LIMITED, "%s stacks are unwound without frame pointers", machine);
}

struct diagnosis doctor_examine(uint32_t frequency, const struct observer *observer)
{
    struct diagnosis diagnosis = {.can_record = true};
    /* The rate has a check of its own, and must not fail the others. */
    struct examination examination = {
        .diagnosis = &diagnosis,
        .access = access_inspect(),
        .options = {.frequency = 1, .runtimes = UINT_MAX, .observer = observer},
    };
    platform_init(&examination.platform);
    diagnosis.kernel = xstrdup(examination.platform.names.release);
    diagnosis.architecture = xstrdup(examination.platform.names.machine);
    if (!examination.platform.register_mask)
        examination.options.unwind = UNWIND_MODE_FP;
    access_raise_limits();

    check_events(&examination);
    check_bpf(&examination);
    conclude(&examination, "sample-rate", refusal_of_rate(&examination.access, frequency),
             CHECK_LIMITED, "%u Hz is allowed", frequency);
    check_names(&examination);
    check_policies(&examination);
    check_surroundings(&examination);
    check_runtimes(&examination);
    platform_deinit(&examination.platform);
    return diagnosis;
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
    vec_each (check, &diagnosis->checks) {
        free(check->detail);
        free(check->remedy);
    }
    vec_free(&diagnosis->checks);
    free(diagnosis->kernel);
    free(diagnosis->architecture);
}

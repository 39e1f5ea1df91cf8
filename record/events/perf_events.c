#include "record/events/perf_events.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "record/host/refusal.h"

#define CHANGE_RING_BYTES (256 * KIB)
#define SMALLEST_RING_BYTES (64 * KIB)
#define SMALLEST_STACK_COPY (8 * KIB)
#define FEWEST_SAMPLES_IN_RING 16
#define OURSELVES 0
/* Without BPF to choose among a thread's waits, the kernel takes about this many stacks a second.
 */
#define WAIT_STACK_FREQUENCY 4000

/* Returns a descriptor, or the negative of errno. */
static int open_event(struct perf_event_attr attributes, int id, int cpu, unsigned long flags)
{
    const long fd =
        syscall(SYS_perf_event_open, &attributes, id, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

static struct perf_event_attr plain_event(enum perf_sw_ids kind)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        /* All that we use, in a size that old kernels and old perf know. */
        .size = PERF_ATTR_SIZE_VER5,
        .config = kind,
        .sample_type = SAMPLE_ID_FIELDS,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .sample_id_all = 1,
        /* BPF programs and jitdump files use this clock too. */
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static void set_rate(const struct perf_events *events, const struct sampled_event *event,
                     struct perf_event_attr *attributes)
{
    const int32_t highest = events->access->highest_rate;
    const bool has_program = events->settings.programs[0] >= 0;
    attributes->freq = event->is_wait ? !has_program : !event->period;
    if (!attributes->freq)
        attributes->sample_period = event->is_wait ? 1 : event->period;
    else if (event->is_wait)
        attributes->sample_freq = highest > 0 ? MIN_OF(WAIT_STACK_FREQUENCY, highest) : 1;
    else
        attributes->sample_freq = events->settings.frequency;
    /* The kernel is spared writing a period that never changes. */
    if (event->is_wait || sampled_event_weight(event, events->settings.frequency))
        attributes->sample_type &= ~(uint64_t)SAMPLE_PERIOD;
}

struct perf_event_attr perf_events_attributes(const struct perf_events *events,
                                              const struct sampled_event *event)
{
    struct perf_event_attr attributes = plain_event(PERF_COUNT_SW_DUMMY);
    attributes.type = event->type;
    attributes.config = event->config;
    attributes.sample_type = EMITTED_SAMPLE_FIELDS;
    set_rate(events, event, &attributes);
    attributes.read_format = events->counts_losses ? READ_LOST : 0;
    /* Newer kernels refuse the unprivileged a kernel chain, even one that would stay empty. */
    attributes.exclude_kernel = attributes.exclude_callchain_kernel =
        !events->samples_kernel || event->excludes_kernel;
    attributes.exclude_user = event->excludes_user;
    attributes.precise_ip = event->precision % 4;
    /* Many processors refuse to leave out the idle task or the hypervisor. */
    attributes.exclude_idle = attributes.exclude_hv = event->type == PERF_TYPE_SOFTWARE;
    if (events->settings.stack_bytes) {
        attributes.sample_type |= SAMPLE_REGS_USER | SAMPLE_STACK_USER;
        attributes.sample_regs_user = events->platform->register_mask;
        attributes.sample_stack_user = (uint32_t)events->settings.stack_bytes;
    }
    return attributes;
}

/* Newer kernels walk the chain before they run the program, which mostly wants none. */
static struct perf_event_attr sampler_event(const struct perf_events *events,
                                            const struct sampled_event *event)
{
    struct perf_event_attr attributes = perf_events_attributes(events, event);
    if (event->is_wait && events->settings.program_takes_all)
        attributes.sample_type = SAMPLE_ID_FIELDS;
    return attributes;
}

static struct perf_event_attr clock_event(const struct perf_events *events)
{
    const struct sampled_event clock = {.type = PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK};
    return perf_events_attributes(events, &clock);
}

static struct perf_event_attr switch_event(void)
{
    struct perf_event_attr reporter = plain_event(PERF_COUNT_SW_DUMMY);
    reporter.context_switch = 1;
    return reporter;
}

static struct perf_event_attr watcher_event(const struct perf_events *events)
{
    struct perf_event_attr watcher = plain_event(PERF_COUNT_SW_DUMMY);
    watcher.mmap = watcher.mmap2 = watcher.comm = watcher.comm_exec = watcher.task = 1;
    watcher.build_id = events->gives_build_ids;
    return watcher;
}

/* Returns errno or 0. */
static int try_on_ourselves(struct perf_event_attr attributes)
{
    AUTO_CLOSE int fd = open_event(attributes, OURSELVES, -1, 0);
    return fd < 0 ? -fd : 0;
}

static struct error *refusal_of_absent(const struct perf_events *events, const char *name)
{
    SCOPED(sampled_events_deinit) sampled_event_list known = sampled_events_known();
    AUTO_VEC byte_buffer list = {0};
    vec_each (event, &known)
        if (!try_on_ourselves(perf_events_attributes(events, event)))
            buffer_printf(&list, "%s, ", event->name);
    return error_hint(error_new(ERROR_INPUT, "this machine cannot sample the event '%s'", name),
                      "it has %sand tracepoints, as GROUP:NAME", buffer_text(&list));
}

/* Without the kernel's part these would open, and never give a sample. */
static bool happens_only_in_kernel(const struct sampled_event *event)
{
    return event->excludes_user ||
           (event->type == PERF_TYPE_TRACEPOINT && !text_starts_with(event->name, "syscalls:")) ||
           (event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                  event->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

static struct error *probe_event(const struct perf_events *events,
                                 const struct sampled_event *event)
{
    if (!events->samples_kernel && happens_only_in_kernel(event))
        return error_prefix(refusal_of_kernel_samples(events->access), "%s%s",
                            event->is_wait ? "--off-cpu samples threads in the kernel"
                                           : "cannot sample ",
                            event->is_wait ? "" : event->name);
    const int code = try_on_ourselves(sampler_event(events, event));
    if (code == ENOENT || code == EOPNOTSUPP || code == EINVAL || code == ENODEV)
        return refusal_of_absent(events, event->name);
    return code ? error_prefix(refusal_of_event(events->access, REACH_OWN_PROCESS, code),
                               "cannot sample %s", event->name)
                : NULL;
}

static struct error *probe(struct perf_events *events)
{
    if (events->access->perf_call == CALL_FILTERED)
        return refusal_of_event(events->access, REACH_OWN_PROCESS, EPERM);
    TRY(refusal_of_rate(events->access, events->settings.frequency));
    const int code = try_on_ourselves(clock_event(events));
    if (code)
        return refusal_of_event(events->access, REACH_OWN_PROCESS, code);
    /* Each is turned on, and stays so if the kernel takes it. */
    events->samples_kernel = true;
    events->samples_kernel = !try_on_ourselves(clock_event(events));
    events->counts_losses = true;
    events->counts_losses = !try_on_ourselves(clock_event(events));
    events->gives_build_ids = true;
    events->gives_build_ids = !try_on_ourselves(watcher_event(events));
    vec_each (event, events->settings.sampled)
        TRY(probe_event(events, event));
    return NULL;
}

/* A ring belongs to an idle event of our own, as one on the subject would end when that does. */
static int make_ring(int cpu, size_t size, size_t wakeup_bytes, struct perf_ring *ring)
{
    struct perf_event_attr owner = plain_event(PERF_COUNT_SW_DUMMY);
    owner.watermark = 1;
    owner.wakeup_watermark = (uint32_t)wakeup_bytes;
    const int fd = open_event(owner, OURSELVES, cpu, 0);
    return fd < 0 ? -fd : perf_ring_init(ring, fd, size);
}

static void release_rings(struct perf_events *events)
{
    vec_each (rings, &events->cpus) {
        for (size_t i = 0; i < MOST_SAMPLED_EVENTS; i++)
            perf_ring_deinit(&rings->samples[i]);
        perf_ring_deinit(&rings->changes);
        perf_ring_deinit(&rings->switches);
        file_close(&rings->witness);
    }
    events->cpus.count = 0;
}

static int make_cpu_rings(const struct event_settings *settings, struct cpu_rings *rings)
{
    const size_t size = settings->ring_bytes, switch_size = settings->switch_ring_bytes;
    int code = make_ring(rings->cpu, MIN_OF(size, CHANGE_RING_BYTES), 1, &rings->changes);
    for (size_t i = 0; !code && i < settings->sampled->count; i++)
        code = make_ring(rings->cpu, size, size / 4, &rings->samples[i]);
    return code || !switch_size
               ? code
               : make_ring(rings->cpu, switch_size, switch_size / 4, &rings->switches);
}

static int make_rings(struct perf_events *events)
{
    vec_each (cpu, &events->platform->cpus) {
        struct cpu_rings rings = {.cpu = *cpu, .changes.fd = -1, .switches.fd = -1, .witness = -1};
        for (size_t i = 0; i < MOST_SAMPLED_EVENTS; i++)
            rings.samples[i].fd = -1;
        const int code = make_cpu_rings(&events->settings, &rings);
        vec_push(&events->cpus, rings);
        if (code)
            return code;
    }
    return 0;
}

static struct error *make_largest_rings(struct perf_events *events)
{
    struct event_settings *settings = &events->settings;
    for (int code; (code = make_rings(events));) {
        release_rings(events);
        if (code != EPERM && code != ENOMEM)
            return refusal_of_event(events->access, REACH_OWN_PROCESS, code);
        size_t *largest = settings->switch_ring_bytes > settings->ring_bytes
                              ? &settings->switch_ring_bytes
                              : &settings->ring_bytes;
        if (*largest <= SMALLEST_RING_BYTES)
            return refusal_of_ring(events->access, code);
        *largest /= 2;
        events->has_shrunk = true;
    }
    const size_t share = MAX_OF(settings->ring_bytes / FEWEST_SAMPLES_IN_RING, SMALLEST_STACK_COPY);
    settings->stack_bytes = MIN_OF(settings->stack_bytes, share);
    return NULL;
}

struct error *perf_events_init(struct perf_events *events, const struct host_platform *platform,
                               const struct host_access *access, struct event_settings settings)
{
    settings.stack_bytes = MIN_OF(settings.stack_bytes, LARGEST_STACK_COPY);
    settings.ring_bytes = MAX_OF(settings.ring_bytes, SMALLEST_RING_BYTES);
    *events = (struct perf_events){.platform = platform, .access = access, .settings = settings};
    TRY(probe(events));
    return make_largest_rings(events);
}

void perf_events_deinit(struct perf_events *events)
{
    event_set_deinit(&events->set);
    release_rings(events);
    if (events->is_wide)
        file_close(&events->wide_subject.id);
    vec_free(&events->cpus);
}

/* Returns a descriptor, or the negative of errno. */
static int open_on(struct perf_event_attr attributes, struct event_subject subject, int cpu,
                   const struct perf_ring *ring)
{
    attributes.inherit = subject.kind == SUBJECT_COMMAND || subject.kind == SUBJECT_THREAD;
    attributes.enable_on_exec = subject.kind == SUBJECT_COMMAND;
    AUTO_CLOSE int fd = open_event(attributes, subject.kind == SUBJECT_SYSTEM ? -1 : subject.id,
                                   cpu, subject.kind == SUBJECT_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
    if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
        return -errno;
    return file_take(&fd);
}

static struct error *refusal_of_subject(const struct perf_events *events,
                                        struct event_subject subject, int code)
{
    const bool has_vanished = code == ESRCH && subject.kind == SUBJECT_THREAD;
    const bool is_offline = code == ENODEV;
    if (has_vanished || is_offline)
        return NULL;
    if (subject.kind == SUBJECT_CGROUP && (code == EBADF || code == ENOENT || code == EINVAL))
        return refusal_of_cgroup(code);
    const enum event_reach reach = subject.kind == SUBJECT_COMMAND  ? REACH_OWN_PROCESS
                                   : subject.kind == SUBJECT_THREAD ? REACH_OTHER_PROCESS
                                                                    : REACH_WHOLE_CPU;
    return refusal_of_event(events->access, reach, code);
}

/* `number` is as in a held_event. */
static struct error *attach_one(struct perf_events *events, struct event_subject subject,
                                const struct cpu_rings *rings, int number)
{
    const struct sampled_event *event =
        number < 0 ? NULL : &events->settings.sampled->items[number];
    struct perf_event_attr attributes = event                       ? sampler_event(events, event)
                                        : number == REPORTS_CHANGES ? watcher_event(events)
                                                                    : switch_event();
    attributes.disabled = number != REPORTS_CHANGES || subject.kind == SUBJECT_COMMAND;
    const int fd = open_on(attributes, subject, rings->cpu,
                           event                       ? &rings->samples[number]
                           : number == REPORTS_CHANGES ? &rings->changes
                                                       : &rings->switches);
    /* A CPU of another kind may lack a counter that this process's has. */
    if (fd == -ENOENT && event && event->type != PERF_TYPE_SOFTWARE &&
        subject.kind != SUBJECT_CGROUP)
        return NULL;
    if (fd < 0)
        return refusal_of_subject(events, subject, -fd);
    vec_push(&events->set.held, (struct held_event){fd, rings->cpu, number});
    /* A tracepoint takes only programs of its own kind. */
    const int program =
        event && event->type != PERF_TYPE_TRACEPOINT ? events->settings.programs[number] : -1;
    if (program >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) != 0)
        return refusal_of_bpf(events->access, errno);
    return NULL;
}

static struct error *attach_samplers(struct perf_events *events, struct event_subject subject,
                                     const struct cpu_rings *rings)
{
    for (size_t i = 0; i < events->settings.sampled->count; i++)
        TRY(attach_one(events, subject, rings, (int)i));
    return rings->switches.size ? attach_one(events, subject, rings, REPORTS_SWITCHES) : NULL;
}

/* False if the CPU is offline. */
static bool open_witness(struct cpu_rings *rings)
{
    struct perf_event_attr witness = plain_event(PERF_COUNT_SW_CPU_CLOCK);
    witness.disabled = 0;
    file_close(&rings->witness);
    const int fd = open_event(witness, -1, rings->cpu, 0);
    rings->witness = MAX_OF(fd, -1);
    rings->witnessed_nanos = 0;
    return fd >= 0;
}

static bool is_witness_running(struct cpu_rings *rings)
{
    const uint64_t before = rings->witnessed_nanos;
    return read(rings->witness, &rings->witnessed_nanos, sizeof before) > 0 &&
           rings->witnessed_nanos > before;
}

struct error *perf_events_attach(struct perf_events *events, struct event_subject subject)
{
    const size_t per_cpu =
        events->settings.sampled->count + 1 + !!events->settings.switch_ring_bytes;
    TRY(event_set_make_room(&events->set, per_cpu * events->cpus.count));
    if (subject.kind == SUBJECT_CGROUP || subject.kind == SUBJECT_SYSTEM) {
        events->is_wide = true;
        events->wide_subject = (struct event_subject){
            subject.kind,
            subject.kind == SUBJECT_CGROUP ? fcntl(subject.id, F_DUPFD_CLOEXEC, 0) : -1};
        vec_each (rings, &events->cpus)
            open_witness(rings);
    }
    /* In this order, a thread whose birth is reported has inherited the others. */
    vec_each (rings, &events->cpus)
        TRY(attach_samplers(events, subject, rings));
    vec_each (rings, &events->cpus)
        TRY(attach_one(events, subject, rings, REPORTS_CHANGES));
    return NULL;
}

bool perf_events_cover_new_cpus(struct perf_events *events)
{
    bool has_new = false;
    vec_each (rings, &events->cpus) {
        if (!events->is_wide || is_witness_running(rings) || !open_witness(rings))
            continue;
        has_new = true;
        event_set_drop_cpu(&events->set, rings->cpu);
        /* The same events were allowed a moment ago, on the other CPUs. */
        error_destroy(attach_one(events, events->wide_subject, rings, REPORTS_CHANGES));
        error_destroy(attach_samplers(events, events->wide_subject, rings));
    }
    if (has_new)
        event_set_start(&events->set);
    return has_new;
}

struct error *perf_events_try_system(const struct perf_events *events)
{
    const struct event_subject system = {SUBJECT_SYSTEM};
    const struct cpu_rings *first = events->cpus.items;
    AUTO_CLOSE int fd = open_on(clock_event(events), system, first->cpu, first->samples);
    return fd < 0 ? refusal_of_subject(events, system, -fd) : NULL;
}

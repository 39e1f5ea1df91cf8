#include "record/events/bpf_sampler.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "record/events/bpf_ring.h"
#include "record/host/refusal.h"

#include <sampler.skel.h>

#define FIRST_LOG_BYTES (4 * KIB)
#define LARGEST_LOG_BYTES (64 * MIB)
#define LOG_LINES_SHOWN 20
#define LOADING_DESCRIPTORS 18

struct bpf_sampler {
    const struct host_platform *platform;
    const sampled_event_list *events;
    struct sampler_settings settings;
    struct sampler_bpf *skeleton;
    struct bpf_ring ring;
    unsigned cpu_count;
    struct stack_ends stack_ends;
    uint64_t registers[SAMPLER_REGISTERS]; /* Those of the sample last peeked at. */
};

static int link_stage(struct sampler_bpf *skeleton, uint32_t stage,
                      const struct bpf_program *program)
{
    const int fd = bpf_program__fd(program);
    return -bpf_map__update_elem(skeleton->maps.stages, &stage, sizeof stage, &fd, sizeof fd,
                                 BPF_ANY);
}

static struct bpf_program *first_stage(const struct bpf_sampler *sampler)
{
    return sampler->settings.walks_scripts ? sampler->skeleton->progs.perfport_begin
                                           : sampler->skeleton->progs.perfport_sample;
}

/* A lone clock needs neither its number nor its period, and is spared a call. */
static struct bpf_program *entry_of(const struct bpf_sampler *sampler, size_t event)
{
    const struct sampler_bpf *skeleton = sampler->skeleton;
    struct bpf_program *const entries[SAMPLER_EVENTS] = {
        skeleton->progs.perfport_event0, skeleton->progs.perfport_event1,
        skeleton->progs.perfport_event2, skeleton->progs.perfport_event3,
        skeleton->progs.perfport_event4, skeleton->progs.perfport_event5,
        skeleton->progs.perfport_event6, skeleton->progs.perfport_event7};
    if (sampler->events->count == 1 && sampled_event_is_clock(sampler->events->items))
        return first_stage(sampler);
    return sampler->events->items[event].is_wait ? skeleton->progs.perfport_wait : entries[event];
}

static void choose_programs(const struct bpf_sampler *sampler)
{
    const struct sampler_bpf *skeleton = sampler->skeleton;
    struct bpf_program *program;
    bpf_object__for_each_program(program, skeleton->obj) bpf_program__set_autoload(
        program, program == skeleton->progs.perfport_sample || program == first_stage(sampler));
    bpf_program__set_autoload(skeleton->progs.perfport_walk, sampler->settings.walks_scripts);
    for (size_t i = 0; i < sampler->events->count; i++)
        bpf_program__set_autoload(entry_of(sampler, i), true);
}

/* Returns errno or 0. libbpf asks the verifier for a log only after a load has failed. */
static int load_once(struct bpf_sampler *sampler, size_t ring_bytes, char *log, size_t log_size)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .kernel_log_buf = log, .kernel_log_size = log_size);
    sampler_bpf__destroy(sampler->skeleton);
    struct sampler_bpf *skeleton = sampler->skeleton = sampler_bpf__open_opts(&options);
    if (!skeleton)
        return errno;
    skeleton->rodata->settings = sampler->settings;
    bpf_map__set_max_entries(skeleton->maps.drafts, sampler->cpu_count);
    bpf_map__set_max_entries(skeleton->maps.samples, (uint32_t)ring_bytes);
    const bool walks = sampler->settings.walks_scripts;
    choose_programs(sampler);
    if (!walks) {
        bpf_map__set_max_entries(skeleton->maps.script_processes, 1);
        bpf_map__set_max_entries(skeleton->maps.script_threads, 1);
    }
    int code = -sampler_bpf__load(skeleton);
    if (!code && entry_of(sampler, 0) != first_stage(sampler))
        code = link_stage(skeleton, STAGE_FIRST, first_stage(sampler));
    if (!code && walks)
        code = link_stage(skeleton, STAGE_WALK, skeleton->progs.perfport_walk);
    return !code && walks ? link_stage(skeleton, STAGE_SAMPLE, skeleton->progs.perfport_sample)
                          : code;
}

/* ENOSPC means only that the log did not fit, and hides the real error. */
static int load(struct bpf_sampler *sampler, size_t ring_bytes, text_list *log_lines)
{
    for (size_t size = FIRST_LOG_BYTES;; size *= 8) {
        AUTO_FREE char *log = xcalloc(size, 1);
        const int code = load_once(sampler, ring_bytes, log, size);
        if (code == ENOSPC && size < LARGEST_LOG_BYTES)
            continue;
        if (code)
            text_list_split(log_lines, log, '\n');
        return code == ENOSPC ? EINVAL : code;
    }
}

/* The log's last line counts instructions, and the one before it has the complaint. */
static struct error *rejection(const text_list *log, const struct observer *observer)
{
    for (size_t i = log->count - MIN_OF(log->count, LOG_LINES_SHOWN); i < log->count; i++)
        observer_tell(observer, NOTICE_DETAIL, "verifier: %s", log->items[i]);
    return error_hint(error_new(ERROR_SYSTEM, "the kernel's verifier rejects the BPF program: %s",
                                log->items[log->count - 2]),
                      "use --backend perf; -v shows more of the verifier's log");
}

/* False if neither way loads. Recording goes on without script frames rather than without BPF. */
static bool load_with_scripts(struct bpf_sampler *sampler, size_t ring_bytes)
{
    struct sampler_settings *settings = &sampler->settings;
    settings->reads_task_registers = settings->layout.word_size == sizeof(uint64_t);
    if (settings->reads_task_registers && load_once(sampler, ring_bytes, NULL, 0) == 0)
        return true;
    settings->reads_task_registers = false;
    return load_once(sampler, ring_bytes, NULL, 0) == 0;
}

static struct error *load_best(struct bpf_sampler *sampler,
                               const struct bpf_sampler_options *options)
{
    struct sampler_settings *settings = &sampler->settings;
    if (settings->walks_scripts && load_with_scripts(sampler, options->ring_bytes))
        return NULL;
    if (settings->walks_scripts)
        observer_tell(options->observer, NOTICE_DETAIL,
                      "the part of the BPF program that walks interpreters does not load");
    settings->walks_scripts = false;
    settings->reads_task_registers =
        settings->stack_bytes && settings->layout.word_size == sizeof(uint64_t);
    if (settings->reads_task_registers && load_once(sampler, options->ring_bytes, NULL, 0) == 0)
        return NULL;
    settings->reads_task_registers = false;
    SCOPED(text_list_deinit) text_list log = {0};
    const int code = load(sampler, options->ring_bytes, &log);
    if (!code)
        return NULL;
    /* libbpf then takes the kernel for an old one, and calls a helper that is gone. */
    if (options->access->lockdown == LOCKDOWN_CONFIDENTIALITY)
        return refusal_of_lockdown("BPF programs that read memory");
    return log.count >= 2 ? rejection(&log, options->observer)
                          : refusal_of_bpf(options->access, code);
}

/* libbpf counts them from /sys, which may not be there. */
static struct error *count_cpus(unsigned *count)
{
    const int possible = libbpf_num_possible_cpus();
    if (possible <= 0)
        return error_hint(error_new(ERROR_SYSTEM, "BPF needs /sys/devices/system/cpu/possible"),
                          "mount /sys, or use --backend perf");
    *count = (unsigned)possible;
    return NULL;
}

struct error *bpf_sampler_create(const struct bpf_sampler_options *options,
                                 struct bpf_sampler **sampler)
{
    const struct host_platform *platform = options->platform;
    const struct host_access *access = options->access;
    if (!platform->registers)
        return error_hint(error_new(ERROR_SYSTEM, "the BPF program does not know %s's registers",
                                    platform->names.machine),
                          "use --backend perf");
    if (access->bpf_call == CALL_FILTERED || !access->has_bpf || !access->has_perfmon)
        return refusal_of_bpf(access, EPERM);
    /* The program has to number tasks as the perf events do. */
    if (!access->knows_pid_namespace)
        return refusal_of_proc(access);
    /* libbpf takes a probe that finds no descriptor for a feature that the kernel lacks. */
    if (!access_has_descriptors(LOADING_DESCRIPTORS))
        return refusal_of_descriptors();
    libbpf_set_print(NULL);
    AUTO(bpf_sampler_destroy) struct bpf_sampler *made = NEW(struct bpf_sampler);
    made->platform = platform;
    made->events = options->events;
    made->settings = (struct sampler_settings){
        .pid_namespace_device = access->pid_namespace_device,
        .pid_namespace_inode = access->pid_namespace_inode,
        .layout = platform->registers->layout,
        .stack_bytes = (uint32_t)options->stack_bytes,
        .walks_scripts = options->walks_scripts && options->stack_bytes,
        .joins_go_stacks = options->joins_go_stacks,
        .wait_event = vec_last(options->events)->is_wait ? (uint32_t)options->events->count - 1 : 0,
        .wakeup_bytes = (uint32_t)(options->ring_bytes / 4),
    };
    TRY(count_cpus(&made->cpu_count));
    TRY(load_best(made, options));
    const int code = bpf_ring_init(&made->ring, bpf_sampler_ring(made), options->ring_bytes,
                                   sizeof(struct sampler_record) + SAMPLER_STACK_BYTES,
                                   made->settings.layout.word_size);
    if (code)
        return refusal_of_ring(access, code);
    *sampler = TAKE(made);
    return NULL;
}

void bpf_sampler_destroy(struct bpf_sampler *sampler)
{
    if (!sampler)
        return;
    bpf_ring_deinit(&sampler->ring);
    sampler_bpf__destroy(sampler->skeleton);
    free(sampler);
}

int bpf_sampler_program(const struct bpf_sampler *sampler, size_t event)
{
    return bpf_program__fd(entry_of(sampler, event));
}

int bpf_sampler_ring(const struct bpf_sampler *sampler)
{
    return bpf_map__fd(sampler->skeleton->maps.samples);
}

bool bpf_sampler_leaves_kernel_samples(const struct bpf_sampler *sampler)
{
    return sampler->settings.stack_bytes && !sampler->settings.reads_task_registers;
}

/* Puts the registers as a perf event would have. */
static void renumber_registers(struct bpf_sampler *sampler, const struct sampler_record *record,
                               struct live_sample *sample)
{
    const struct register_map *map = sampler->platform->registers;
    const bool is_compat = record->flags & SAMPLER_IS_COMPAT;
    const uint8_t *positions =
        is_compat && map->compat_positions ? map->compat_positions : map->positions;
    size_t count = 0;
    for (uint64_t left = sampler->platform->register_mask; left; left &= left - 1)
        sampler->registers[count++] = record->registers[positions[__builtin_ctzll(left)]];
    const bool is_32_bit = is_compat || map->layout.word_size == sizeof(uint32_t);
    sample->fields.abi = is_32_bit ? REGISTER_ABI_32 : REGISTER_ABI_64;
    sample->fields.registers = sampler->registers;
}

/* Newer kernels hand over the perf event's own chain, which starts with a marker. */
static struct call_chain chain_at(const void *entries, size_t size)
{
    struct call_chain chain = {entries, 0};
    size_t left = size / sizeof *chain.addresses;
    for (; left && *chain.addresses >= CONTEXT_LOWEST; left--)
        chain.addresses++;
    while (chain.count < left && chain.addresses[chain.count] < CONTEXT_LOWEST)
        chain.count++;
    return chain;
}

bool bpf_sampler_peek(struct bpf_sampler *sampler, struct live_sample *sample)
{
    struct cursor bytes;
    if (!bpf_ring_peek(&sampler->ring, &bytes))
        return false;
    const struct script_record *script = (const void *)bytes.next;
    if (script->flags & SAMPLER_IS_SCRIPT) {
        /* A perf event may have taken the time of the same sample a moment earlier. */
        const uint64_t lead = bpf_sampler_leaves_kernel_samples(sampler) ? SCRIPT_TIME_SLACK : 0;
        *sample =
            (struct live_sample){{{script->pid, script->tid, script->time - lead, script->cpu}},
                                 LIVE_SCRIPT_FRAMES,
                                 .script = script};
        return true;
    }
    const struct sampler_record *record = (const void *)cursor_bytes(&bytes, sizeof *record);
    *sample = (struct live_sample){
        {
            .origin = {record->pid, record->tid, record->time, record->cpu},
            .address = record->address,
            .in_kernel = record->flags & SAMPLER_IN_KERNEL,
            .kernel_chain = chain_at(record->kernel_chain, record->kernel_bytes),
            .period = record->period,
        },
        .event = record->event};
    if (!sampler->settings.stack_bytes) {
        sample->fields.user_chain = chain_at(bytes.next, bytes.left);
    } else if (record->flags & SAMPLER_HAS_REGISTERS) {
        renumber_registers(sampler, record, sample);
        sample->fields.user_chain = chain_at(
            (const uint8_t *)record->kernel_chain + record->kernel_bytes, record->chain_bytes);
        sample->fields.stack = cursor_take(&bytes, record->user_bytes);
        sample->knows_stack_end = record->flags & SAMPLER_KNOWS_END;
        sample->goroutine = (struct goroutine_copy){record->goroutine_address, bytes,
                                                    record->flags & SAMPLER_LEFT_AT_START};
    }
    return true;
}

void bpf_sampler_advance(struct bpf_sampler *sampler)
{
    bpf_ring_advance(&sampler->ring);
}

uint64_t bpf_sampler_losses(const struct bpf_sampler *sampler, uint32_t event)
{
    AUTO_FREE uint64_t *by_cpu = xcalloc(sampler->cpu_count, sizeof *by_cpu);
    bpf_map__lookup_elem(sampler->skeleton->maps.losses, &event, sizeof event, by_cpu,
                         sampler->cpu_count * sizeof *by_cpu, 0);
    uint64_t total = 0;
    for (unsigned cpu = 0; cpu < sampler->cpu_count; cpu++)
        total += by_cpu[cpu];
    return total;
}

void bpf_sampler_learn(struct bpf_sampler *sampler, struct stack_reading reading)
{
    const uint64_t end =
        stack_ends_learn(&sampler->stack_ends, reading, sampler->settings.stack_bytes);
    if (end)
        bpf_map__update_elem(sampler->skeleton->maps.stack_ends, &reading.tid, sizeof reading.tid,
                             &end, sizeof end, BPF_ANY);
}

bool bpf_sampler_set_script_process(struct bpf_sampler *sampler, uint32_t pid,
                                    const struct script_process *process)
{
    const struct bpf_map *map = sampler->skeleton->maps.script_processes;
    return sampler->settings.walks_scripts &&
           (process ? bpf_map__update_elem(map, &pid, sizeof pid, process, sizeof *process, BPF_ANY)
                    : bpf_map__delete_elem(map, &pid, sizeof pid, 0)) == 0;
}

void bpf_sampler_set_script_thread(struct bpf_sampler *sampler, uint32_t tid,
                                   struct script_thread thread)
{
    bpf_map__update_elem(sampler->skeleton->maps.script_threads, &tid, sizeof tid, &thread,
                         sizeof thread, BPF_ANY);
}

#include "converter/replay/system.h"

#include "converter/replay/android.h"
#include "converter/replay/huge_pages.h"
#include "lib/jit/formats.h"
#include "lib/jit/runtimes.h"
#include "lib/kernel/kernel_frames.h"
#include "lib/space/container.h"

#define LINUX_CLOCK_MONOTONIC 1
#define STORED_KALLSYMS "the recording's kallsyms"

struct recorded_system {
    struct recorded_code code;
    struct replay_account *account;

    struct tasks tasks;
    uint32_t latest_pid; /* Of a mapping: the best guess for a sample that has no PID. */
    struct map containers_by_cgroup; /* To pooled strings. */
    uint64_t inherited_bytes;

    bool has_kernel_samples;
    const char *kallsyms_path; /* The recording's own, or NULL. */
    struct host_kallsyms host_kallsyms;
};

static void release_state(void *context, struct process *process)
{
    struct recorded_system *system = context;
    struct process_state *state = process->data;
    if (state->names.waiting.count) {
        AUTO_FREE char *map_path = jit_files_find_map(code_jit_search(&system->code), process);
        runtime_names_settle(&state->names, &system->code.store, map_path);
    }
    system->inherited_bytes -= state->inherited_bytes;
    runtime_names_deinit(&state->names);
    space_deinit(&state->former);
    free(state);
}

struct recorded_system *system_create(const struct recording *recording,
                                      const struct replay_options *options,
                                      struct replay_account *account)
{
    struct recorded_system *system = NEW(struct recorded_system);
    code_init(&system->code, recording, options);
    system->account = account;
    system->kallsyms_path = recording_kallsyms_path(recording);
    system->tasks.release = release_state;
    system->tasks.context = system;
    tasks_rename(&system->tasks, tasks_thread(&system->tasks, 0, 0), "swapper");
    return system;
}

struct recorded_code *system_code(struct recorded_system *system)
{
    return &system->code;
}

static void follow_jitdump(struct recorded_system *system, struct process *process,
                           const char *path, const struct perf_record *record)
{
    AUTO_FREE char *found = jit_files_find_dump(code_jit_search(&system->code), process, path);
    if (found)
        runtime_names_follow(&process_state_of(process)->names, found, record->time,
                             record->event && record->event->clock == LINUX_CLOCK_MONOTONIC);
}

static bool is_library(const struct recorded_binary *binary)
{
    return text_ends_with(binary->path, ".so") || strstr(path_base_name(binary->path), ".so.") ||
           text_ends_with(binary->path, ".oat") || text_ends_with(binary->path, ".odex");
}

static void consider_as_program(struct process_state *state, struct recorded_binary *binary,
                                const struct perf_record *record)
{
    /* Before Linux 4.20, only the untimed mappings after it show that perf made up a fork. */
    const bool is_unsure = state->program && (is_library(state->program) ||
                                              (state->is_parents_program && !record->time));
    if (state->program && (!is_unsure || is_library(binary)))
        return;
    state->program = binary;
    state->is_parents_program = false;
}

static void map_code(struct recorded_system *system, struct process *process,
                     const struct task_change *change, const struct perf_record *record)
{
    struct process_state *state = process_state_of(process);
    const bool is_noted = state->noted_path && text_equals(state->noted_path, change->text);
    const struct region region = binaries_map(&system->code.binaries, &change->mapping,
                                              change->text, is_noted ? state->noted_id : NULL);
    struct recorded_binary *binary = region.owner.segment->binary;
    binary->first_mapped = binary->was_mapped ? binary->first_mapped : record->time;
    binary->was_mapped = true;
    binary->is_injected = change->mapping.is_injected;
    huge_pages_map(&process->space, region);
    if (!state->runtime && jit_runtime_of(binary->path))
        state->runtime = binary->path;
    if (is_noted)
        state->noted_path = NULL;
    if (jitdump_is_named(binary->path))
        follow_jitdump(system, process, binary->path, record);
    else if (binary->kind == CODE_FILE)
        consider_as_program(state, binary, record);
}

static void map_kernel_code(struct recorded_code *code, const struct task_change *change)
{
    kernel_map(&code->kernel,
               code->facts->simpleperf.is_writer
                   ? android_kernel_mapping(change->mapping, change->text)
                   : change->mapping,
               change->text);
    const struct code_segment *image = code->kernel.image.owner.segment;
    code->resolver.mapped_kernel = image ? image->binary->recorded.gnu : NULL;
}

static void apply_mapping(struct recorded_system *system, const struct task_change *change,
                          const struct perf_record *record)
{
    const struct memory_mapping *mapping = &change->mapping;
    const struct sample_id task = change->origin;
    const enum cpu_mode mode = record_mode(record);
    system->account->has_partial_mappings |= record->misc & MISC_MAP_PARSE_TIMEOUT;
    if (mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER)
        return;
    if (mode == MODE_KERNEL || task.pid == KERNEL_PID) {
        map_kernel_code(&system->code, change);
        return;
    }
    struct process *process = tasks_thread(&system->tasks, task.pid, task.tid)->process;
    system->latest_pid = task.pid;
    if (system->code.facts->simpleperf.is_writer && android_map(&system->code, process, change))
        return;
    if (mapping->protection & PROTECTION_EXECUTE)
        map_code(system, process, change, record);
    else
        space_unmap(&process->space, mapping->start, mapping->end);
}

static void apply_exec(struct recorded_system *system, struct process *process)
{
    const char *container = process_state_of(process)->container;
    const struct address_space former = process->space;
    process->space = (struct address_space){0};
    tasks_exec(&system->tasks, process);
    struct process_state *state = process_state_of(process);
    state->container = container;
    state->former = former;
    state->inherited_bytes = former.region_count * sizeof(struct region);
    system->inherited_bytes += state->inherited_bytes;
}

/* Drops `former`, once the new program has run. */
static void finish_exec(struct recorded_system *system, struct process_state *state)
{
    const size_t size = state->former.region_count * sizeof(struct region);
    state->inherited_bytes -= size;
    system->inherited_bytes -= size;
    space_deinit(&state->former);
}

static void apply_name(struct recorded_system *system, const struct task_change *change)
{
    struct thread *thread = tasks_thread(&system->tasks, change->origin.pid, change->origin.tid);
    if (change->kind == CHANGE_EXEC)
        apply_exec(system, thread->process);
    tasks_rename(&system->tasks, thread, change->text);
}

static void apply_fork(struct recorded_system *system, const struct task_change *task,
                       bool is_made_up)
{
    struct thread *parent = tasks_thread(&system->tasks, task->parent_pid, task->parent_tid);
    const struct process_state inherited = *process_state_of(parent->process);
    struct process *child = tasks_fork(&system->tasks, task->origin.pid, task->origin.tid,
                                       task->parent_pid, task->parent_tid)
                                ->process;
    if (task->origin.pid == task->parent_pid)
        return;
    /* perf makes up a fork for a process that was already running, and then lists its mappings. */
    if (is_made_up)
        tasks_exec(&system->tasks, child);
    struct process_state *state = process_state_of(child);
    state->container = is_made_up ? NULL : inherited.container;
    state->program = is_made_up ? NULL : inherited.program;
    state->runtime = is_made_up ? NULL : inherited.runtime;
    state->is_parents_program = !is_made_up;
    state->inherited_bytes = child->space.region_count * sizeof(struct region);
    system->inherited_bytes += state->inherited_bytes;
}

static void apply_exit(struct recorded_system *system, const struct task_change *task)
{
    const struct process *process = map_get(&system->tasks.processes, task->origin.pid);
    if (process && process->data)
        finish_exec(system, process->data);
    if (!events_have_late_waits(&system->code.facts->events))
        tasks_exit(&system->tasks, task->origin.tid);
}

static bool apply_change(struct recorded_system *system, const struct perf_record *record)
{
    struct task_change change;
    if (!change_parse(record, &change))
        return false;
    if (change.kind == CHANGE_MAP)
        apply_mapping(system, &change, record);
    else if (change.kind == CHANGE_FORK)
        apply_fork(system, &change, record->misc & MISC_FORK_EXEC);
    else if (change.kind == CHANGE_EXIT)
        apply_exit(system, &change);
    else
        apply_name(system, &change);
    return true;
}

static bool apply_cgroup(struct recorded_system *system, const struct perf_record *record)
{
    struct cursor body = record->body;
    const uint64_t id = cursor_u64(&body);
    AUTO_FREE char *container = container_of_cgroup(cursor_string(&body));
    if (container)
        map_put(&system->containers_by_cgroup, id,
                arena_text(&system->code.binaries.arena, container, strlen(container)));
    return !body.overrun;
}

static struct process_state *state_of_pid(struct recorded_system *system, uint32_t pid)
{
    return process_state_of(tasks_thread(&system->tasks, pid, pid)->process);
}

static void apply_symbol_note(struct recorded_system *system, const struct recorder_note *note)
{
    struct name_store *store = &system->code.store;
    struct jit_entry function = {note->address, end_of_range(note->address, note->size),
                                 .name = pool_intern(&store->names, note->text)};
    if (note->pid == KERNEL_PID) {
        if (note->kind == NOTE_SYMBOL)
            kernel_note_symbol(&system->code.kernel, function, note->detail);
        return;
    }
    struct runtime_names *names = &state_of_pid(system, note->pid)->names;
    if (note->kind == NOTE_CONTESTED) {
        function.time = strtoull(note->detail, NULL, 10);
        if (function.name)
            runtime_names_retract(names, store, function);
        function.name = JIT_CONTESTED;
    }
    runtime_names_add(names, store, function);
}

static void apply_note(struct recorded_system *system, const struct recorder_note *note)
{
    if (note->kind == NOTE_SYMBOL || note->kind == NOTE_CONTESTED) {
        apply_symbol_note(system, note);
    } else if (note->kind == NOTE_BINARY_ID) {
        struct process_state *state = state_of_pid(system, note->pid);
        state->noted_id = *note->text ? pool_keep(&system->code.binaries.strings, note->text) : "";
        state->noted_path = pool_keep(&system->code.binaries.strings, note->detail);
    } else if (note->kind == NOTE_SCRIPT_FRAME) {
        script_frames_note(&system->code.scripts, note);
    } else if (note->kind == NOTE_CONTAINER) {
        state_of_pid(system, note->pid)->container =
            pool_keep(&system->code.binaries.strings, note->text);
        system->tasks.name_changes++;
    }
}

bool system_apply(struct recorded_system *system, const struct perf_record *record)
{
    struct recorder_note note;
    if (record_is_change(record))
        return apply_change(system, record);
    switch (record->type) {
    case RECORD_KSYMBOL:
        return kernel_apply_symbol(&system->code.kernel, record);
    case RECORD_CGROUP:
        return apply_cgroup(system, record);
    default:
        if (record_parse_note(record, &note))
            apply_note(system, &note);
        return true;
    }
}

struct thread *system_sampled_thread(struct recorded_system *system,
                                     const struct recorded_event *event,
                                     const struct perf_sample *sample)
{
    if (event->sample_type & SAMPLE_TID)
        return tasks_thread(&system->tasks, sample->pid, sample->tid);
    return tasks_thread(&system->tasks, system->latest_pid, system->latest_pid);
}

struct sample_task system_describe_task(const struct recorded_system *system,
                                        const struct thread *thread, uint64_t cgroup)
{
    const struct process *process = thread->process;
    const struct process_state *state = process->data;
    const char *container = cgroup ? map_get(&system->containers_by_cgroup, cgroup) : NULL;
    container = container || !state ? container : state->container;
    return (struct sample_task){process->pid,
                                thread->tid,
                                process->name,
                                thread->name,
                                container ? container : "",
                                thread->serial,
                                system->tasks.name_changes};
}

/* Listing the running kernel's symbols takes a while, so it starts at the first need. */
static void expect_kernel_frames(struct recorded_system *system)
{
    const struct replay_options *options = system->code.options;
    system->has_kernel_samples = true;
    if (options->names_host_kernel && options->jobs > 1 && !system->code.facts->recorder &&
        !system->kallsyms_path && identify_is_this_machine(&system->code.resolver))
        host_kallsyms_start(&system->host_kallsyms);
}

void system_note_sample(struct recorded_system *system, struct process *process, enum cpu_mode mode)
{
    struct process_state *state = process_state_of(process);
    if (state->program)
        state->program->samples_as_program++;
    if (system->code.facts->simpleperf.is_writer)
        android_map_perf_map(&system->code, process);
    if (state->former.region_count && mode != MODE_KERNEL)
        finish_exec(system, state);
    if (mode == MODE_KERNEL && !system->has_kernel_samples)
        expect_kernel_frames(system);
}

static struct error *load_own_kallsyms(const struct recorded_system *system,
                                       struct kallsyms **kallsyms)
{
    const byte_buffer *stored = &system->code.facts->simpleperf.kallsyms;
    if (system->kallsyms_path)
        return kallsyms_load(system->kallsyms_path, kallsyms);
    if (!stored->count)
        return NULL;
    byte_buffer text = {0};
    buffer_append(&text, stored->items, stored->count);
    return kallsyms_parse(STORED_KALLSYMS, &text, kallsyms);
}

static void name_from_own_kallsyms(const struct recorded_system *system, struct profile *profile)
{
    const struct observer *observer = system->code.options->observer;
    AUTO(kallsyms_destroy) struct kallsyms *kallsyms = NULL;
    AUTO(error_destroy) struct error *error = load_own_kallsyms(system, &kallsyms);
    if (error)
        observer_tell(observer, NOTICE_WARNING, "%s", error->message);
    if (kallsyms)
        kernel_frames_name_from_same_boot(
            profile, kallsyms, system->kallsyms_path ? system->kallsyms_path : STORED_KALLSYMS,
            observer);
}

void system_name_kernel(struct recorded_system *system, struct profile *profile)
{
    const struct replay_options *options = system->code.options;
    if (system->has_kernel_samples)
        name_from_own_kallsyms(system, profile);
    if (options->names_host_kernel)
        kernel_frames_name_from_host(profile, &system->host_kallsyms,
                                     identify_is_this_machine(&system->code.resolver),
                                     options->observer);
}

bool system_is_loading_kallsyms(const struct recorded_system *system)
{
    return system->host_kallsyms.is_loading;
}

void system_shut_down(struct recorded_system *system)
{
    tasks_deinit(&system->tasks);
}

uint64_t system_memory(const struct recorded_system *system)
{
    const uint64_t per_task = sizeof(struct thread) + sizeof(struct process) +
                              sizeof(struct process_state) + 8 * sizeof(struct map_entry);
    return system->inherited_bytes + system->tasks.threads.count * per_task +
           2 * ((uint64_t)system->code.binaries.arena.total_bytes +
                system->code.binaries.strings.arena.total_bytes +
                system->code.store.names.arena.total_bytes) +
           /* A frame, its index, and the location that it becomes. */
           (uint64_t)system->code.store.frames.list.count * 4 * sizeof(struct stack_frame);
}

void system_destroy(struct recorded_system *system)
{
    system_shut_down(system);
    code_deinit(&system->code);
    host_kallsyms_deinit(&system->host_kallsyms);
    map_deinit(&system->containers_by_cgroup);
    free(system);
}

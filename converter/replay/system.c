#include "converter/replay/system.h"

#include <sys/utsname.h>

#include "converter/replay/huge_pages.h"
#include "lib/elf/identity.h"
#include "lib/kernel/host.h"
#include "lib/space/container.h"

#define LINUX_CLOCK_MONOTONIC 1
#define ENTRY_TRAMPOLINE "__entry_SYSCALL_64_trampoline"
#define BPF_PREFIX "bpf_"

struct process_state *system_state(struct process *process)
{
    if (!process->data)
        process->data = NEW(struct process_state);
    return process->data;
}

static struct jit_search jit_search_of(struct recorded_system *system)
{
    /* Our recorder has put in what there was. Files that are here now may be another process's. */
    return (struct jit_search){system->options->search_path,
                               !system->facts->recorder && system_is_this_one(system)};
}

static void release_state(void *context, struct process *process)
{
    struct recorded_system *system = context;
    struct process_state *state = process->data;
    if (state->names.waiting.count) {
        AUTO_FREE char *map_path = jit_files_find_map(jit_search_of(system), process);
        runtime_names_settle(&state->names, &system->store, map_path);
    }
    system->inherited_bytes -= state->inherited_bytes;
    runtime_names_deinit(&state->names);
    space_deinit(&state->former);
    free(state);
}

void system_init(struct recorded_system *system, const struct recording *recording,
                 const struct convert_options *options)
{
    system->facts = recording_facts(recording);
    system->options = options;
    system->resolver =
        (struct id_resolver){&system->binaries, system->facts, recording_status(recording).written};
    system->store.observer = options->observer;
    system->tasks.release = release_state;
    system->tasks.context = system;
    tasks_rename(&system->tasks, tasks_thread(&system->tasks, 0, 0), "swapper");
}

static bool has_local_binary(struct recorded_system *system)
{
    vec_each (binary, &system->binaries.list)
        if ((*binary)->samples_as_program)
            return identify_is_local(&system->resolver, *binary);
    return false;
}

bool system_is_this_one(struct recorded_system *system)
{
    const struct recording_facts *facts = system->facts;
    /* A killed perf leaves no facts, but an inode that is still here tells as much. */
    if (!facts->hostname || !facts->kernel_release)
        return has_local_binary(system);
    struct utsname host;
    if (uname(&host) < 0 || !text_equals(host.nodename, facts->hostname) ||
        !text_equals(host.release, facts->kernel_release))
        return false;
    const char *recorded = identify_kernel(&system->resolver);
    AUTO_FREE char *running = recorded ? host_kernel_build_id() : NULL;
    return !running || build_id_matches(recorded, running);
}

void system_expect_kernel_frames(struct recorded_system *system)
{
    const struct convert_options *options = system->options;
    system->has_kernel_samples = true;
    if (options->names_host_kernel && options->jobs > 1 && !system->facts->recorder &&
        system_is_this_one(system))
        host_kallsyms_start(&system->host_kallsyms);
}

static void map_in_kernel(struct recorded_system *system, struct memory_mapping *mapping,
                          const char *path)
{
    if (text_equals(path, ENTRY_TRAMPOLINE)) {
        /* A second view of kernel code, whose offset is the address of the first. */
        space_map(&system->modules, (struct region){mapping->start, mapping->end,
                                                    mapping->file_offset, system->kernel.owner});
    } else if (code_kind_of(path) == CODE_KERNEL) {
        /* This is what perf writes when the kernel hides its addresses. */
        if (mapping->start == mapping->end)
            mapping->end = UINT64_MAX;
        system->kernel = binaries_map(&system->binaries, mapping, path, NULL);
    } else {
        space_map(&system->modules, binaries_map(&system->binaries, mapping, path, NULL));
    }
}

static void follow_jitdump(struct recorded_system *system, struct process *process,
                           const char *path, const struct perf_record *record)
{
    AUTO_FREE char *found = jit_files_find_dump(jit_search_of(system), process, path);
    if (found)
        runtime_names_follow(&system_state(process)->names, found, record->time,
                             record->event && record->event->clock == LINUX_CLOCK_MONOTONIC);
}

static bool is_library(const struct recorded_binary *binary)
{
    return text_ends_with(binary->path, ".so") || strstr(path_base_name(binary->path), ".so.");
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
    struct process_state *state = system_state(process);
    const bool is_noted = state->noted_path && text_equals(state->noted_path, change->text);
    const struct region region = binaries_map(&system->binaries, &change->mapping, change->text,
                                              is_noted ? state->noted_id : NULL);
    struct recorded_binary *binary = segment_of(&region)->binary;
    huge_pages_map(&process->space, region);
    if (is_noted)
        state->noted_path = NULL;
    if (jitdump_is_named(binary->path))
        follow_jitdump(system, process, binary->path, record);
    else if (binary->kind == CODE_FILE)
        consider_as_program(state, binary, record);
}

static void apply_mapping(struct recorded_system *system, struct task_change *change,
                          const struct perf_record *record)
{
    struct memory_mapping *mapping = &change->mapping;
    const struct sample_id task = change->origin;
    const enum cpu_mode mode = record_mode(record);
    system->has_partial_mappings |= record->misc & MISC_MAP_PARSE_TIMEOUT;
    if (mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER)
        return;
    if (mode == MODE_KERNEL || task.pid == KERNEL_PID) {
        map_in_kernel(system, mapping, change->text);
        return;
    }
    struct process *process = tasks_thread(&system->tasks, task.pid, task.tid)->process;
    system->latest_pid = task.pid;
    if (mapping->protection & PROTECTION_EXECUTE)
        map_code(system, process, change, record);
    else
        space_map(&process->space, (struct region){mapping->start, mapping->end});
}

static void apply_exec(struct recorded_system *system, struct process *process)
{
    const char *container = system_state(process)->container;
    const struct address_space former = process->space;
    process->space = (struct address_space){0};
    tasks_exec(&system->tasks, process);
    struct process_state *state = system_state(process);
    state->container = container;
    state->former = former;
    state->inherited_bytes = former.region_count * sizeof(struct region);
    system->inherited_bytes += state->inherited_bytes;
}

void system_finish_exec(struct recorded_system *system, struct process_state *state)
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
    const struct process_state inherited = *system_state(parent->process);
    struct process *child = tasks_fork(&system->tasks, task->origin.pid, task->origin.tid,
                                       task->parent_pid, task->parent_tid)
                                ->process;
    if (task->origin.pid == task->parent_pid)
        return;
    /* perf makes up a fork for a process that was already running, and then lists its mappings. */
    if (is_made_up)
        tasks_exec(&system->tasks, child);
    struct process_state *state = system_state(child);
    state->container = is_made_up ? NULL : inherited.container;
    state->program = is_made_up ? NULL : inherited.program;
    state->is_parents_program = !is_made_up;
    state->inherited_bytes = child->space.region_count * sizeof(struct region);
    system->inherited_bytes += state->inherited_bytes;
}

static void apply_exit(struct recorded_system *system, const struct task_change *task)
{
    const struct process *process = map_get(&system->tasks.processes, task->origin.pid);
    if (process && process->data)
        system_finish_exec(system, process->data);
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

static void map_generated_in_kernel(struct recorded_system *system, uint64_t start, uint64_t end,
                                    bool is_bpf)
{
    const struct region *known = space_find(&system->modules, start);
    if (!known || segment_of(known)->binary->kind == CODE_KERNEL_OTHER)
        space_map(&system->modules,
                  binaries_map_named(&system->binaries, is_bpf ? "[bpf]" : "[kernel]", start, end));
}

static bool apply_kernel_symbol(struct recorded_system *system, const struct perf_record *record)
{
    struct kernel_symbol_record symbol;
    if (!record_parse_kernel_symbol(record, &symbol))
        return false;
    const string_id name = symbol.is_removed ? 0 : name_store_intern(&system->store, symbol.name);
    if (name)
        map_generated_in_kernel(
            system, symbol.start, symbol.end,
            text_starts_with(pool_text(&system->store.names, name), BPF_PREFIX));
    runtime_names_add(&system->kernel_names, &system->store, symbol.start, symbol.end, name);
    return true;
}

static bool apply_cgroup(struct recorded_system *system, const struct perf_record *record)
{
    struct cursor body = record->body;
    const uint64_t id = cursor_u64(&body);
    AUTO_FREE char *container = container_of_cgroup(cursor_string(&body));
    if (container)
        map_put(&system->containers_by_cgroup, id,
                arena_text(&system->binaries.arena, container, strlen(container)));
    return !body.overrun;
}

const char *system_container(const struct recorded_system *system, uint64_t cgroup)
{
    return map_get(&system->containers_by_cgroup, cgroup);
}

static struct process_state *state_of_pid(struct recorded_system *system, uint32_t pid)
{
    return system_state(tasks_thread(&system->tasks, pid, pid)->process);
}

static void apply_symbol_note(struct recorded_system *system, const struct recorder_note *note)
{
    const uint64_t end = note->address + MIN_OF(note->size, UINT64_MAX - note->address);
    const bool is_kernel = note->pid == KERNEL_PID;
    const bool is_bpf = text_equals(note->detail, "bpf");
    if (is_kernel && (is_bpf || !system_kernel_region(system, note->address)))
        map_generated_in_kernel(system, note->address, end, is_bpf);
    runtime_names_add(is_kernel ? &system->kernel_names : &state_of_pid(system, note->pid)->names,
                      &system->store, note->address, end,
                      pool_intern(&system->store.names, note->text));
}

static void apply_note(struct recorded_system *system, const struct recorder_note *note)
{
    if (note->kind == NOTE_SYMBOL) {
        apply_symbol_note(system, note);
    } else if (note->kind == NOTE_BINARY_ID) {
        struct process_state *state = state_of_pid(system, note->pid);
        state->noted_id = pool_keep(&system->binaries.strings, note->text);
        state->noted_path = pool_keep(&system->binaries.strings, note->detail);
    } else if (note->kind == NOTE_CONTAINER) {
        state_of_pid(system, note->pid)->container =
            pool_keep(&system->binaries.strings, note->text);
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
        return apply_kernel_symbol(system, record);
    case RECORD_CGROUP:
        return apply_cgroup(system, record);
    default:
        if (record_parse_note(record, &note))
            apply_note(system, &note);
        return true;
    }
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
           2 * ((uint64_t)system->binaries.arena.total_bytes +
                system->binaries.strings.arena.total_bytes +
                system->store.names.arena.total_bytes) +
           /* A frame, its index, and the location that it becomes. */
           (uint64_t)system->store.frames.list.count * 4 * sizeof(struct stack_frame);
}

void system_deinit(struct recorded_system *system)
{
    system_shut_down(system);
    id_resolver_deinit(&system->resolver);
    binaries_deinit(&system->binaries);
    frames_deinit(&system->store.frames);
    pool_deinit(&system->store.names);
    space_deinit(&system->modules);
    runtime_names_deinit(&system->kernel_names);
    host_kallsyms_deinit(&system->host_kallsyms);
    map_deinit(&system->containers_by_cgroup);
}

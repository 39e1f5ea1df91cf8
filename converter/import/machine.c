#include "converter/import/machine.h"

#include <sys/utsname.h>

#include "converter/import/huge_pages.h"
#include "lib/elf/identity.h"
#include "lib/names/container.h"
#include "lib/names/host.h"

#define LINUX_CLOCK_MONOTONIC 1
#define ENTRY_TRAMPOLINE "__entry_SYSCALL_64_trampoline"
#define BPF_PREFIX "bpf_"

struct process_state *machine_state(struct process *process)
{
    if (!process->data)
        process->data = NEW(struct process_state);
    return process->data;
}

static struct jit_search jit_search_of(struct machine *machine)
{
    /* Our recorder has put in what there was. Files that are here now may be another process's. */
    return (struct jit_search){machine->options->search_path,
                               !machine->facts->recorder && machine_is_this_one(machine)};
}

static void release_state(void *context, struct process *process)
{
    struct machine *machine = context;
    struct process_state *state = process->data;
    if (state->names.waiting.count) {
        AUTO_FREE char *map_path = jit_files_find_map(jit_search_of(machine), process);
        runtime_names_settle(&state->names, &machine->store, map_path);
    }
    machine->inherited_bytes -= state->inherited_bytes;
    runtime_names_deinit(&state->names);
    space_deinit(&state->former);
    free(state);
}

void machine_init(struct machine *machine, const struct recording *recording,
                  const struct convert_options *options)
{
    machine->facts = recording_facts(recording);
    machine->options = options;
    machine->identifier = (struct identifier){&machine->binaries, machine->facts,
                                              recording_status(recording).written};
    machine->store.observer = options->observer;
    machine->tasks.release = release_state;
    machine->tasks.context = machine;
    tasks_rename(&machine->tasks, tasks_thread(&machine->tasks, 0, 0),
                 (struct text_span){"swapper", strlen("swapper")});
}

static bool has_local_binary(struct machine *machine)
{
    vec_each (binary, &machine->binaries.list)
        if ((*binary)->samples_as_program)
            return identify_is_local(&machine->identifier, *binary);
    return false;
}

bool machine_is_this_one(struct machine *machine)
{
    const struct facts *facts = machine->facts;
    /* A killed perf leaves no facts, but an inode that is still here tells as much. */
    if (!facts->hostname || !facts->kernel_release)
        return has_local_binary(machine);
    struct utsname host;
    if (uname(&host) < 0 || !text_equals(host.nodename, facts->hostname) ||
        !text_equals(host.release, facts->kernel_release))
        return false;
    const char *recorded = identify_kernel(&machine->identifier);
    AUTO_FREE char *running = recorded ? host_kernel_build_id() : NULL;
    return !running || build_id_matches(recorded, running);
}

void machine_expect_kernel_frames(struct machine *machine)
{
    const struct convert_options *options = machine->options;
    machine->has_kernel_samples = true;
    if (options->names_host_kernel && options->jobs > 1 && !machine->facts->recorder &&
        machine_is_this_one(machine))
        host_kallsyms_start(&machine->host_kallsyms);
}

static void map_in_kernel(struct machine *machine, struct mapping_record *mapping)
{
    AUTO_FREE char *path = xstrndup(mapping->path.text, mapping->path.length);
    if (text_equals(path, ENTRY_TRAMPOLINE)) {
        /* A second view of kernel code, whose offset is the address of the first. */
        space_map(&machine->modules, (struct region){mapping->start, mapping->end,
                                                     mapping->file_offset, machine->kernel.owner});
    } else if (code_kind_of(path) == CODE_KERNEL) {
        /* This is what perf writes when the kernel hides its addresses. */
        if (mapping->start == mapping->end)
            mapping->end = UINT64_MAX;
        machine->kernel = binaries_map(&machine->binaries, mapping, NULL);
    } else {
        space_map(&machine->modules, binaries_map(&machine->binaries, mapping, NULL));
    }
}

static void follow_jitdump(struct machine *machine, struct process *process, const char *path,
                           const struct record *record)
{
    AUTO_FREE char *found = jit_files_find_dump(jit_search_of(machine), process, path);
    if (found)
        runtime_names_follow(&machine_state(process)->names, found, record->time,
                             record->event && record->event->clock == LINUX_CLOCK_MONOTONIC);
}

static bool is_library(const struct binary *binary)
{
    return text_ends_with(binary->path, ".so") || strstr(path_base_name(binary->path), ".so.");
}

static void consider_as_program(struct process_state *state, struct binary *binary,
                                const struct record *record)
{
    /* Before Linux 4.20, only the untimed mappings after it show that perf made up a fork. */
    const bool is_unsure = state->program && (is_library(state->program) ||
                                              (state->is_parents_program && !record->time));
    if (state->program && (!is_unsure || is_library(binary)))
        return;
    state->program = binary;
    state->is_parents_program = false;
}

static void map_code(struct machine *machine, struct process *process,
                     const struct mapping_record *mapping, const struct record *record)
{
    struct process_state *state = machine_state(process);
    const bool is_noted = state->noted_path && strlen(state->noted_path) == mapping->path.length &&
                          memcmp(state->noted_path, mapping->path.text, mapping->path.length) == 0;
    const struct region region =
        binaries_map(&machine->binaries, mapping, is_noted ? state->noted_id : NULL);
    struct binary *binary = segment_of(&region)->binary;
    huge_pages_map(&process->space, region);
    if (is_noted)
        state->noted_path = NULL;
    if (jitdump_is_named(binary->path))
        follow_jitdump(machine, process, binary->path, record);
    else if (binary->kind == CODE_FILE)
        consider_as_program(state, binary, record);
}

static bool apply_mapping(struct machine *machine, const struct record *record)
{
    struct mapping_record mapping;
    if (!record_parse_mapping(record, &mapping))
        return false;
    const enum cpu_mode mode = record_mode(record);
    machine->has_partial_mappings |= record->misc & MISC_MAP_PARSE_TIMEOUT;
    if (mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER)
        return true;
    if (mode == MODE_KERNEL || mapping.pid == KERNEL_PID) {
        map_in_kernel(machine, &mapping);
        return true;
    }
    struct process *process = tasks_thread(&machine->tasks, mapping.pid, mapping.tid)->process;
    machine->latest_pid = mapping.pid;
    if (mapping.is_code)
        map_code(machine, process, &mapping, record);
    else
        space_map(&process->space, (struct region){mapping.start, mapping.end});
    return true;
}

static void apply_exec(struct machine *machine, struct process *process)
{
    const char *container = machine_state(process)->container;
    const struct space former = process->space;
    process->space = (struct space){0};
    tasks_exec(&machine->tasks, process);
    struct process_state *state = machine_state(process);
    state->container = container;
    state->former = former;
    state->inherited_bytes = former.region_count * sizeof(struct region);
    machine->inherited_bytes += state->inherited_bytes;
}

void machine_finish_exec(struct machine *machine, struct process_state *state)
{
    const size_t size = state->former.region_count * sizeof(struct region);
    state->inherited_bytes -= size;
    machine->inherited_bytes -= size;
    space_deinit(&state->former);
}

static bool apply_name(struct machine *machine, const struct record *record)
{
    struct name_record name;
    if (!record_parse_name(record, &name))
        return false;
    struct thread *thread = tasks_thread(&machine->tasks, name.pid, name.tid);
    if (record->misc & MISC_COMM_EXEC)
        apply_exec(machine, thread->process);
    tasks_rename(&machine->tasks, thread, name.name);
    return true;
}

static void apply_fork(struct machine *machine, const struct task_record *task, bool is_made_up)
{
    struct thread *parent = tasks_thread(&machine->tasks, task->parent_pid, task->parent_tid);
    const struct process_state inherited = *machine_state(parent->process);
    struct process *child =
        tasks_fork(&machine->tasks, task->pid, task->tid, task->parent_pid, task->parent_tid)
            ->process;
    if (task->pid == task->parent_pid)
        return;
    /* perf makes up a fork for a process that was already running, and then lists its mappings. */
    if (is_made_up)
        tasks_exec(&machine->tasks, child);
    struct process_state *state = machine_state(child);
    state->container = is_made_up ? NULL : inherited.container;
    state->program = is_made_up ? NULL : inherited.program;
    state->is_parents_program = !is_made_up;
    state->inherited_bytes = child->space.region_count * sizeof(struct region);
    machine->inherited_bytes += state->inherited_bytes;
}

static void apply_exit(struct machine *machine, const struct task_record *task)
{
    const struct process *process = map_get(&machine->tasks.processes, task->pid);
    if (process && process->data)
        machine_finish_exec(machine, process->data);
    tasks_exit(&machine->tasks, task->tid);
}

static bool apply_task(struct machine *machine, const struct record *record)
{
    struct task_record task;
    if (!record_parse_task(record, &task))
        return false;
    if (record->type == RECORD_FORK)
        apply_fork(machine, &task, record->misc & MISC_FORK_EXEC);
    else
        apply_exit(machine, &task);
    return true;
}

static void map_generated_in_kernel(struct machine *machine, uint64_t start, uint64_t end,
                                    bool is_bpf)
{
    const struct region *known = space_find(&machine->modules, start);
    if (!known || segment_of(known)->binary->kind == CODE_KERNEL_OTHER)
        space_map(&machine->modules, binaries_map_named(&machine->binaries,
                                                        is_bpf ? "[bpf]" : "[kernel]", start, end));
}

static bool apply_kernel_symbol(struct machine *machine, const struct record *record)
{
    struct kernel_symbol_record symbol;
    if (!record_parse_kernel_symbol(record, &symbol))
        return false;
    const string_id name = symbol.is_removed ? 0 : name_store_intern(&machine->store, symbol.name);
    if (name)
        map_generated_in_kernel(
            machine, symbol.start, symbol.end,
            text_starts_with(pool_text(&machine->store.names, name), BPF_PREFIX));
    runtime_names_add(&machine->kernel_names, &machine->store, symbol.start, symbol.end, name);
    return true;
}

static bool apply_cgroup(struct machine *machine, const struct record *record)
{
    struct cursor body = record->body;
    const uint64_t id = cursor_u64(&body);
    AUTO_FREE char *container = container_of_cgroup(cursor_string(&body));
    if (container)
        map_put(&machine->containers_by_cgroup, id,
                arena_text(&machine->binaries.arena, container, strlen(container)));
    return !body.overrun;
}

const char *machine_container(const struct machine *machine, uint64_t cgroup)
{
    return map_get(&machine->containers_by_cgroup, cgroup);
}

static struct process_state *state_of_pid(struct machine *machine, uint32_t pid)
{
    return machine_state(tasks_thread(&machine->tasks, pid, pid)->process);
}

static void apply_symbol_note(struct machine *machine, const struct note *note)
{
    const uint64_t end = note->first + MIN_OF(note->second, UINT64_MAX - note->first);
    const bool is_kernel = note->pid == KERNEL_PID;
    const bool is_bpf = text_equals(note->second_text, "bpf");
    if (is_kernel && (is_bpf || !machine_kernel_region(machine, note->first)))
        map_generated_in_kernel(machine, note->first, end, is_bpf);
    runtime_names_add(is_kernel ? &machine->kernel_names : &state_of_pid(machine, note->pid)->names,
                      &machine->store, note->first, end,
                      pool_intern(&machine->store.names, note->text));
}

static void apply_note(struct machine *machine, const struct note *note)
{
    if (note->kind == NOTE_SYMBOL) {
        apply_symbol_note(machine, note);
    } else if (note->kind == NOTE_BINARY_ID) {
        struct process_state *state = state_of_pid(machine, note->pid);
        state->noted_id = binaries_keep_text(&machine->binaries, note->text);
        state->noted_path = binaries_keep_text(&machine->binaries, note->second_text);
    } else if (note->kind == NOTE_CONTAINER) {
        state_of_pid(machine, note->pid)->container =
            binaries_keep_text(&machine->binaries, note->text);
        machine->tasks.name_changes++;
    }
}

bool machine_apply(struct machine *machine, const struct record *record)
{
    struct note note;
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        return apply_mapping(machine, record);
    case RECORD_COMM:
        return apply_name(machine, record);
    case RECORD_FORK:
    case RECORD_EXIT:
        return apply_task(machine, record);
    case RECORD_KSYMBOL:
        return apply_kernel_symbol(machine, record);
    case RECORD_CGROUP:
        return apply_cgroup(machine, record);
    default:
        if (record_parse_note(record, &note))
            apply_note(machine, &note);
        return true;
    }
}

void machine_shut_down(struct machine *machine)
{
    tasks_deinit(&machine->tasks);
}

uint64_t machine_memory(const struct machine *machine)
{
    const uint64_t per_task = sizeof(struct thread) + sizeof(struct process) +
                              sizeof(struct process_state) + 8 * sizeof(struct map_entry);
    return machine->inherited_bytes + machine->tasks.threads.count * per_task +
           2 * ((uint64_t)machine->binaries.arena.total_bytes +
                machine->binaries.strings.arena.total_bytes +
                machine->store.names.arena.total_bytes) +
           /* A frame, its index, and the location that it becomes. */
           (uint64_t)machine->store.frames.list.count * 4 * sizeof(struct frame);
}

void machine_deinit(struct machine *machine)
{
    machine_shut_down(machine);
    identifier_deinit(&machine->identifier);
    binaries_deinit(&machine->binaries);
    frames_deinit(&machine->store.frames);
    pool_deinit(&machine->store.names);
    space_deinit(&machine->modules);
    runtime_names_deinit(&machine->kernel_names);
    host_kallsyms_deinit(&machine->host_kallsyms);
    map_deinit(&machine->containers_by_cgroup);
}

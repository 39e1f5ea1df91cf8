#include "record/tasks/mappings.h"

#include "lib/jit/formats.h"
#include "lib/jit/runtimes.h"
#include "lib/perfdata/emit.h"
#include "record/runtimes/code_lists.h"
#include "record/runtimes/scripts.h"
#include "record/tasks/data_segments.h"

struct live_binary *mappings_open(struct tracker *tracker, const struct task_change *change,
                                  int *jitdump_fd)
{
    const bool is_jitdump = jitdump_is_named(change->text);
    *jitdump_fd = is_jitdump ? mapped_file_open_growing(change) : -1;
    return is_jitdump ? &tracker->binaries->generated
                      : binary_set_open(tracker->binaries, change, 0);
}

static struct jit_names *jit_names_of(struct tracker *tracker, struct process *process)
{
    struct tracked_process *tracked = process->data;
    if (!tracked->jit)
        tracked->jit = jit_names_create(process->pid, tracker->binaries->platform, tracker->out);
    return tracked->jit;
}

void mappings_note_generated(struct tracker *tracker, struct process *process, uint64_t address)
{
    struct jit_names *names = jit_names_of(tracker, process);
    jit_names_note(names, address, tracker->time);
    if (jit_names_needs_watch(names, tracker->time))
        map_put(&tracker->watched, process->pid, names);
}

static struct region region_of(const struct memory_mapping *mapping, struct live_binary *binary)
{
    return (struct region){mapping->start, mapping->end, mapping->file_offset, {.binary = binary}};
}

static void look_for_interpreter(struct tracker *tracker, uint32_t pid,
                                 const struct memory_mapping *mapping, struct live_binary *binary)
{
    struct elf_file *file = binary->file.elf;
    if (!tracker->scripts || binary->kind != BINARY_FILE || !file)
        return;
    if (!binary->was_examined) {
        binary->interpreter = scripts_recognize(tracker->scripts, file);
        elf_file_release_pages(file);
    }
    binary->was_examined = true;
    uint64_t address;
    /* The mapping's first page may also hold the end of another segment. */
    const uint64_t middle = (mapping->end - mapping->start) / 2;
    if (binary->interpreter &&
        elf_file_address_of_offset(file, mapping->file_offset + middle, &address))
        scripts_add(tracker->scripts, pid, binary->interpreter, binary->path,
                    mapping->start + middle - address);
}

/* The file's identity goes in the record if it fits there, and else in a note before it. */
static void map_and_emit(struct tracker *tracker, struct process *process,
                         struct task_change change, struct live_binary *binary)
{
    space_map(&process->space, region_of(&change.mapping, binary));
    look_for_interpreter(tracker, process->pid, &change.mapping, binary);
    const char *id = binary_id_text(binary->id);
    const bool is_file_of_code = binary->kind == BINARY_GENERATED && binary->file.fd >= 0;
    change.origin.time = tracker->time;
    change.mapping.build_id = recorded_build_id_of(binary->id.gnu);
    if (is_file_of_code || (id && !change.mapping.build_id.hex[0]))
        emit_note(tracker->out, (struct recorder_note){NOTE_BINARY_ID, process->pid, tracker->time,
                                                       .text = id, .detail = change.text});
    emit_change(tracker->out, &change);
    if (tracker->stores_stacks && binary->kind == BINARY_FILE && binary->file.elf)
        emit_data_segments(tracker->out, &change, binary->file.elf);
}

/* For a mapping that the kernel did not report just so. */
static void map_region(struct tracker *tracker, struct process *process, struct region region)
{
    const struct task_change change = {
        CHANGE_MAP,
        {process->pid, process->pid},
        .text = region.owner.binary->path,
        .mapping = {region.start, region.end, region.file_offset,
                    .protection = PROTECTION_READ | PROTECTION_EXECUTE}};
    map_and_emit(tracker, process, change, region.owner.binary);
}

void mappings_miss(struct tracker *tracker, struct process *process, uint64_t start, uint64_t end)
{
    struct tracked_process *tracked = process->data;
    space_unmap(&tracked->awaited, start, end);
    map_region(tracker, process,
               (struct region){start, end, 0, {.binary = &tracker->binaries->missed}});
}

void mappings_add(struct tracker *tracker, struct process *process,
                  const struct task_change *change, struct live_binary *binary, int jitdump_fd)
{
    struct tracked_process *tracked = process->data;
    const struct memory_mapping *mapping = &change->mapping;
    if (binary->kind == BINARY_FILE && !binary->file.elf && tracked->parent_pid)
        binary = binary_set_open(tracker->binaries, change, tracked->parent_pid);
    if (!tracked->runtime && jit_runtime_of(binary->path)) {
        tracked->runtime = binary->path;
        if (tracker->code_lists)
            code_lists_add(tracker->code_lists, process->pid, binary->path);
    }
    if (binary->known_since > tracker->time) {
        mappings_miss(tracker, process, mapping->start, mapping->end);
        space_map(&tracked->awaited, region_of(mapping, binary));
        return;
    }
    space_unmap(&tracked->awaited, mapping->start, mapping->end);
    map_and_emit(tracker, process, *change, binary);
    if (jitdump_fd >= 0)
        jit_names_follow_dump(jit_names_of(tracker, process), jitdump_fd);
    else if (binary->kind == BINARY_GENERATED && change->text[0] != '[')
        jit_names_of(tracker, process);
}

void mappings_confirm(struct tracker *tracker, struct process *process)
{
    struct address_space *awaited = &((struct tracked_process *)process->data)->awaited;
    for (const struct region *next = space_find_from(awaited, 0); next;) {
        const struct region region = *next;
        if (region.owner.binary->known_since <= tracker->time) {
            space_unmap(awaited, region.start, region.end);
            map_region(tracker, process, region);
        }
        next = space_find_from(awaited, region.end);
    }
}

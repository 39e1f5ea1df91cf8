#include "record/tasks/resync.h"

#include "lib/base/file.h"
#include "record/tasks/mappings.h"
#include "record/tasks/resident.h"
#include "record/tasks/snapshot.h"

/* What happened to a process between the tracker's time and the snapshot. */
struct later_changes {
    bool has_exec, has_gap;
    struct address_space remapped;
};

static void later_changes_deinit(struct later_changes *later)
{
    space_deinit(&later->remapped);
}

static struct later_changes later_changes_of(const struct tracker *tracker, uint32_t pid)
{
    struct later_changes later = {.has_gap = tracker->gaps.is_open};
    for (size_t i = tracker->next_queued; i < tracker->queue.count; i++) {
        const struct queued_change *queued = &tracker->queue.items[i];
        const struct task_change *change = &queued->change;
        later.has_gap |= queued->gap_end != 0;
        if (change->origin.pid != pid)
            continue;
        /* A fork gives the ID to another process. */
        later.has_exec |= change->kind == CHANGE_EXEC ||
                          (change->kind == CHANGE_FORK && change->parent_pid != pid);
        if (change->kind == CHANGE_MAP)
            space_map(&later.remapped, (struct region){change->mapping.start, change->mapping.end});
    }
    return later;
}

/* Whether the snapshot has the same file in the same place. */
static bool is_still_mapped(const struct process_snapshot *snapshot, const struct region *region)
{
    const struct live_binary *binary = region->owner.binary;
    vec_each (change, &snapshot->mappings) {
        const struct memory_mapping *mapping = &change->mapping;
        if (mapping->start > region->start || mapping->end < region->end)
            continue;
        if (binary->kind == BINARY_VDSO)
            return text_equals(change->text, binary->path);
        return mapping->identity.inode == binary->file.status.st_ino &&
               mapping->start - mapping->file_offset == region->start - region->file_offset;
    }
    return false;
}

/* Returns whether anything is left. */
static bool drop_unsure_mappings(struct tracker *tracker, struct process *process,
                                 const struct process_snapshot *snapshot)
{
    space_deinit(&((struct tracked_process *)process->data)->awaited);
    AUTO_FREE char *program = path_before_deletion(snapshot->program);
    SCOPED(map_deinit) struct map resident = resident_binaries(&process->space, program);
    AUTO_VEC VEC(struct address_range) unsure = {0};
    bool has_program = false;
    space_each (region, &process->space) {
        const struct live_binary *binary = region->owner.binary;
        const bool is_resident = map_get(&resident, (uintptr_t)binary);
        if ((is_resident || binary->kind == BINARY_VDSO) && is_still_mapped(snapshot, region))
            has_program |= is_resident;
        else if (binary->kind != BINARY_MISSED)
            vec_push(&unsure, (struct address_range){region->start, region->end});
    }
    vec_each (range, &unsure)
        mappings_miss(tracker, process, range->start, range->end);
    return has_program;
}

/* The first stretch from `at` that the space has no known mapping in; empty if there is none. */
static struct address_range first_unknown(const struct address_space *known, uint64_t at,
                                          uint64_t end)
{
    const struct region *next;
    while ((next = space_find_from(known, at)) && next->start <= at)
        at = next->end;
    return (struct address_range){at, MAX_OF(at, next ? MIN_OF(next->start, end) : end)};
}

/* Adds the parts of a snapshot's mapping that are outside `known`. */
static void fill_in(struct tracker *tracker, struct process *process,
                    const struct task_change *whole, const struct address_space *known)
{
    struct address_range part = first_unknown(known, whole->mapping.start, whole->mapping.end);
    if (part.start == part.end)
        return;
    int jitdump_fd;
    struct live_binary *binary = mappings_open(tracker, whole, &jitdump_fd);
    for (; part.start < part.end; part = first_unknown(known, part.end, whole->mapping.end)) {
        struct task_change change = *whole;
        change.mapping.file_offset += part.start - whole->mapping.start;
        change.mapping.start = part.start;
        change.mapping.end = part.end;
        mappings_add(tracker, process, &change, binary, file_take(&jitdump_fd));
    }
}

static void restart(struct tracker *tracker, const struct process *process,
                    const struct process_snapshot *snapshot)
{
    vec_each (name, &snapshot->names) {
        struct task_change change = *name;
        change.origin.time = tracker->time;
        if (change.origin.tid == process->pid)
            tracker_apply_exec(tracker, &change);
        else
            tracker_apply_name(tracker, &change);
    }
}

void resync_process(struct tracker *tracker, struct process *process, bool is_new)
{
    struct tracked_process *tracked = process->data;
    const bool has_crossed_gap = tracked->gaps.count != tracker->gaps.count;
    tracked->gaps = tracker->gaps;
    SCOPED(process_snapshot_deinit)
    struct process_snapshot snapshot = snapshot_process(tracker->has_proc ? process->pid : 0);
    tracker->hidden_count += is_new && snapshot.is_hidden;
    tracker_read_changes(tracker);
    SCOPED(later_changes_deinit)
    struct later_changes later = later_changes_of(tracker, process->pid);
    if (later.has_exec)
        snapshot_forget_program(&snapshot);
    tracked->may_have_exec |= is_new;
    if (has_crossed_gap && !drop_unsure_mappings(tracker, process, &snapshot))
        tracked->may_have_exec = true;
    if (later.has_exec || later.has_gap)
        return;
    if (tracked->may_have_exec) {
        snapshot_add_names(&snapshot, process->pid);
        restart(tracker, process, &snapshot);
    }
    space_each (region, &process->space)
        if (region->owner.binary->kind != BINARY_MISSED)
            space_map(&later.remapped, *region);
    vec_each (mapping, &snapshot.mappings)
        fill_in(tracker, process, mapping, &later.remapped);
}

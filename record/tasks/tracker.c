#include "record/tasks/tracker.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/perfdata/emit.h"
#include "record/runtimes/code_lists.h"
#include "record/runtimes/scripts.h"
#include "record/tasks/mappings.h"
#include "record/tasks/resync.h"
#include "record/tasks/snapshot.h"
#include "record/waits/waits.h"

/* No event tells of a move to another cgroup. */
#define CONTAINER_LIFETIME NANOS_PER_SECOND
/* An exiting process is still sampled after its exit is reported. */
#define SWEEPS_AFTER_EXIT 2

static void catch_up(struct tracker *tracker, const struct tracked_process *tracked)
{
    if (!tracked->jit)
        return;
    jit_names_catch_up(tracked->jit, tracker->time);
    tracker->has_contested_frames |= jit_names_has_contested(tracked->jit);
    if (!tracker->ignored_map)
        tracker->ignored_map = jit_names_describe_ignored_map(tracked->jit);
}

static void release_process(void *context, struct process *process)
{
    struct tracked_process *tracked = process->data;
    struct tracker *tracker = context;
    catch_up(tracker, tracked);
    map_remove(&tracker->watched, process->pid);
    if (tracker->scripts)
        scripts_remove(tracker->scripts, process->pid);
    jit_names_destroy(tracked->jit);
    if (tracker->code_lists)
        code_lists_remove(tracker->code_lists, process->pid);
    map_deinit(&tracked->noted_vdso_functions);
    space_deinit(&tracked->awaited);
    free(tracked);
}

void tracker_init(struct tracker *tracker, byte_buffer *out, struct binary_set *binaries,
                  struct capture *capture, bool has_proc, bool stores_stacks)
{
    *tracker = (struct tracker){
        .out = out,
        .binaries = binaries,
        .capture = capture,
        .tasks = {.release = release_process, .context = tracker},
        .has_proc = has_proc,
        .stores_stacks = stores_stacks,
        .own_container = snapshot_own_container(),
    };
}

static void release_change(struct queued_change *queued)
{
    free(TAKE(queued->text));
    file_close(&queued->jitdump_fd);
}

void tracker_deinit(struct tracker *tracker)
{
    tasks_deinit(&tracker->tasks);
    map_deinit(&tracker->watched);
    for (size_t i = tracker->next_queued; i < tracker->queue.count; i++)
        release_change(&tracker->queue.items[i]);
    vec_free(&tracker->queue);
    pool_deinit(&tracker->containers);
    free(tracker->own_container);
    free(tracker->ignored_map);
}

static struct tracked_process *track(struct tracker *tracker, struct process *process)
{
    if (!process->data) {
        const struct tracked_process fresh = {
            .container = "",
            .gaps = tracker->gaps,
            .last_alive = tracker->binaries->sweep_number,
        };
        process->data = xmemdup(&fresh, sizeof fresh);
    }
    return process->data;
}

static void look_up_container(struct tracker *tracker, struct process *process)
{
    struct tracked_process *tracked = process->data;
    tracked->container_time = tracker->time;
    AUTO_FREE char *found = NULL;
    if (!tracker->has_proc || !snapshot_container(process->pid, tracker->own_container, &found))
        return;
    const char *container = found ? found : "";
    if (text_equals(container, tracked->container))
        return;
    tracked->container =
        pool_text(&tracker->containers, pool_intern(&tracker->containers, container));
    emit_note(tracker->out, (struct recorder_note){NOTE_CONTAINER, process->pid, tracker->time,
                                                   .text = container});
}

void tracker_apply_name(struct tracker *tracker, const struct task_change *change)
{
    tasks_rename(&tracker->tasks,
                 tasks_thread(&tracker->tasks, change->origin.pid, change->origin.tid),
                 change->text);
    emit_change(tracker->out, change);
}

void tracker_apply_exec(struct tracker *tracker, const struct task_change *change)
{
    struct thread *thread = tasks_thread(&tracker->tasks, change->origin.pid, change->origin.tid);
    const struct tracked_process before = *track(tracker, thread->process);
    tasks_exec(&tracker->tasks, thread->process);
    struct tracked_process *tracked = track(tracker, thread->process);
    tracked->container = before.container;
    tracked->parent_pid = before.parent_pid;
    tracked->may_have_exec = tracker->gaps.is_open;
    thread->stack = (struct address_range){0};
    tracker_apply_name(tracker, change);
    look_up_container(tracker, thread->process);
}

static void apply_fork(struct tracker *tracker, const struct task_change *change)
{
    const struct sample_id child = change->origin;
    struct process *parent =
        tracker_thread(tracker, change->parent_pid, change->parent_tid)->process;
    const struct tracked_process *known = parent->data;
    struct tracked_process inherited = {known->container, .runtime = known->runtime,
                                        .parent_pid = change->parent_pid, .gaps = tracker->gaps,
                                        .last_alive = tracker->binaries->sweep_number};
    /* A parent outside our PID namespace has the ID 0, and nothing to hand down. */
    const bool inherits = child.pid != change->parent_pid && change->parent_pid;
    if (inherits)
        space_copy(&inherited.awaited, &known->awaited);
    /* In a gap, the child's own exec may be dropped. */
    inherited.gaps.count -= tracker->gaps.is_open;
    struct thread *thread =
        tasks_fork(&tracker->tasks, child.pid, child.tid, change->parent_pid, change->parent_tid);
    emit_change(tracker->out, change);
    if (inherits)
        thread->process->data = xmemdup(&inherited, sizeof inherited);
    if (inherits && tracker->scripts)
        scripts_fork(tracker->scripts, change->parent_pid, child.pid);
}

static void apply_map(struct tracker *tracker, struct queued_change *queued)
{
    const struct task_change *change = &queued->change;
    struct process *process =
        tracker_thread(tracker, change->origin.pid, change->origin.tid)->process;
    /* In a gap, a change that was dropped may replace this one at any moment. */
    if (tracker->gaps.is_open)
        mappings_miss(tracker, process, change->mapping.start, change->mapping.end);
    else
        mappings_add(tracker, process, change, queued->binary, file_take(&queued->jitdump_fd));
}

static void apply(struct tracker *tracker, struct queued_change *queued)
{
    const struct task_change *change = &queued->change;
    if (queued->gap_end) {
        tracker->gaps = (struct gap_state){tracker->gaps.count + !tracker->gaps.is_open, true};
        tracker->gap_end = MAX_OF(tracker->gap_end, queued->gap_end);
        return;
    }
    tracker->applied_map_count += change->kind == CHANGE_MAP || change->kind == CHANGE_EXEC;
    switch (change->kind) {
    case CHANGE_MAP:
        apply_map(tracker, queued);
        break;
    case CHANGE_NAME:
        tracker_thread(tracker, change->origin.pid, change->origin.tid);
        tracker_apply_name(tracker, change);
        break;
    case CHANGE_EXEC:
        tracker_apply_exec(tracker, change);
        break;
    case CHANGE_FORK:
        apply_fork(tracker, change);
        break;
    case CHANGE_EXIT:
        if (tracker->waits)
            waits_end_thread(tracker->waits, change->origin.tid);
        tasks_exit(&tracker->tasks, change->origin.tid);
        emit_change(tracker->out, change);
        break;
    }
}

static struct queued_change prepare(struct tracker *tracker, const struct task_change *change)
{
    struct queued_change queued = {
        .change = *change,
        .text = xstrdup(change->text),
        .binary = &tracker->binaries->generated,
        .jitdump_fd = -1,
        .number = tracker->change_count++,
    };
    queued.change.text = queued.text;
    if (change->kind == CHANGE_MAP)
        queued.binary = mappings_open(tracker, change, &queued.jitdump_fd);
    return queued;
}

static void queue_change(void *context, const struct task_change *change)
{
    struct tracker *tracker = context;
    /* Tasks outside our PID namespace all have the ID 0. */
    if (!change->origin.pid)
        return;
    vec_push(&tracker->queue, prepare(tracker, change));
    tracker->is_queue_sorted = false;
}

static void queue_gap(void *context, uint64_t from, uint64_t to)
{
    struct tracker *tracker = context;
    struct queued_change gap =
        prepare(tracker, &(struct task_change){CHANGE_EXIT, {.time = from}, .text = ""});
    gap.gap_end = to;
    vec_push(&tracker->queue, gap);
    tracker->is_queue_sorted = false;
}

struct change_listener tracker_listener(struct tracker *tracker)
{
    return (struct change_listener){queue_change, queue_gap, tracker};
}

void tracker_read_changes(struct tracker *tracker)
{
    if (tracker->capture)
        capture_read_changes(tracker->capture, tracker_listener(tracker));
}

static bool is_queued(const struct tracker *tracker, enum change_kind kind, uint32_t tid)
{
    for (size_t i = tracker->next_queued; i < tracker->queue.count; i++) {
        const struct task_change *change = &tracker->queue.items[i].change;
        if (change->kind == kind && change->origin.tid == tid)
            return true;
    }
    return false;
}

bool tracker_expects_thread(const struct tracker *tracker, uint32_t tid)
{
    return is_queued(tracker, CHANGE_FORK, tid);
}

bool tracker_may_have_seen_exit(const struct tracker *tracker)
{
    return tracker->tasks.exit_count || tracker->gaps.count ||
           tracker->next_queued < tracker->queue.count;
}

static int compare_changes(const void *left, const void *right)
{
    const struct queued_change *a = left, *b = right;
    const int order = COMPARE(a->change.origin.time, b->change.origin.time);
    return order ? order : COMPARE(a->number, b->number);
}

static void sort_queue(struct tracker *tracker)
{
    tracker->queue.count -= tracker->next_queued;
    if (tracker->next_queued)
        memmove(tracker->queue.items, tracker->queue.items + tracker->next_queued,
                tracker->queue.count * sizeof *tracker->queue.items);
    tracker->next_queued = 0;
    vec_sort(&tracker->queue, compare_changes);
    tracker->is_queue_sorted = true;
}

static void move_to(struct tracker *tracker, uint64_t time)
{
    tracker->time = MAX_OF(tracker->time, time);
    tracker->gaps.is_open &= tracker->time <= tracker->gap_end;
}

void tracker_advance(struct tracker *tracker, uint64_t time)
{
    /* Applying a change can queue more, so each is taken out first. */
    for (;;) {
        if (!tracker->is_queue_sorted)
            sort_queue(tracker);
        if (tracker->next_queued == tracker->queue.count ||
            tracker->queue.items[tracker->next_queued].change.origin.time > time)
            break;
        SCOPED(release_change)
        struct queued_change queued = tracker->queue.items[tracker->next_queued++];
        move_to(tracker, queued.change.origin.time);
        apply(tracker, &queued);
    }
    move_to(tracker, time);
}

struct thread *tracker_thread(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    struct thread *thread = tasks_thread(&tracker->tasks, pid, tid);
    const bool is_new = !thread->process->data;
    const struct gap_state known = track(tracker, thread->process)->gaps;
    if (!is_new && known.count == tracker->gaps.count && known.is_open == tracker->gaps.is_open)
        return thread;
    resync_process(tracker, thread->process, is_new);
    return tasks_thread(&tracker->tasks, pid, tid);
}

/* Its birth or its naming was among the changes that were dropped. */
static void look_up_name(struct tracker *tracker, const struct thread *thread)
{
    AUTO_FREE char *name = snapshot_thread_name(thread->process->pid, thread->tid);
    const struct sample_id origin = {thread->process->pid, thread->tid, tracker->time};
    if (name && *name)
        tracker_apply_name(tracker, &(struct task_change){CHANGE_NAME, origin, .text = name});
}

struct thread *tracker_sampled_thread(struct tracker *tracker, struct sample_id origin)
{
    struct thread *thread = tracker_thread(tracker, origin.pid, origin.tid);
    const struct tracked_process *tracked = thread->process->data;
    if (tracker->time - tracked->container_time >= CONTAINER_LIFETIME)
        look_up_container(tracker, thread->process);
    if (!thread->name[0] && tracker->gaps.count && tracker->has_proc)
        look_up_name(tracker, thread);
    if (tracked->awaited.region_count)
        mappings_confirm(tracker, thread->process);
    return thread;
}

static void keep_binaries(const struct binary_set *binaries, const struct address_space *space)
{
    space_each (region, space)
        binary_set_keep(binaries, region->owner.binary);
}

uint64_t tracker_watch_maps(struct tracker *tracker)
{
    uint64_t pause = UINT64_MAX;
    map_each (entry, &tracker->watched) {
        const uint64_t own = jit_names_watch(entry->value, tracker->time);
        pause = MIN_OF(pause, own);
    }
    if (pause == UINT64_MAX)
        map_deinit(&tracker->watched);
    /* An interpreter's frames are not walked until its mapping or its fork has been applied. */
    for (size_t i = tracker->next_queued; tracker->scripts && i < tracker->queue.count; i++)
        if (tracker->queue.items[i].change.kind == CHANGE_MAP ||
            tracker->queue.items[i].change.kind == CHANGE_FORK)
            return MIN_OF(pause, NANOS_PER_MILLI);
    return pause;
}

void tracker_tidy(struct tracker *tracker)
{
    struct binary_set *binaries = tracker->binaries;
    map_each (entry, &tracker->tasks.threads) {
        const struct thread *thread = entry->value;
        struct tracked_process *tracked = thread->process->data;
        if (tracked && !thread->exit_number)
            tracked->last_alive = binaries->sweep_number;
    }
    map_each (entry, &tracker->tasks.processes) {
        struct process *process = entry->value;
        const struct tracked_process *tracked = process->data;
        if (tracked && binaries->sweep_number - tracked->last_alive >= SWEEPS_AFTER_EXIT)
            tasks_exec(&tracker->tasks, process);
        else if (tracked)
            catch_up(tracker, tracked);
        keep_binaries(binaries, &process->space);
        if (process->data)
            keep_binaries(binaries, &((struct tracked_process *)process->data)->awaited);
    }
    for (size_t i = tracker->next_queued; i < tracker->queue.count; i++)
        binary_set_keep(binaries, tracker->queue.items[i].binary);
    binary_set_sweep(binaries);
}

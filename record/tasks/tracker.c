#include "record/tasks/tracker.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/jit/formats.h"
#include "lib/perfdata/emit.h"
#include "record/tasks/data_segments.h"
#include "record/tasks/snapshot.h"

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
}

static void release_process(void *context, struct process *process)
{
    struct tracked_process *tracked = process->data;
    catch_up(context, tracked);
    jit_names_destroy(tracked->jit);
    map_deinit(&tracked->noted_vdso_functions);
    free(tracked);
}

void tracker_init(struct tracker *tracker, byte_buffer *out, struct binary_set *binaries,
                  bool has_proc, bool stores_stacks)
{
    *tracker = (struct tracker){
        .out = out,
        .binaries = binaries,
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
    vec_each (queued, &tracker->queue)
        release_change(queued);
    vec_free(&tracker->queue);
    pool_deinit(&tracker->containers);
    free(tracker->own_container);
}

static struct tracked_process *track(struct tracker *tracker, struct process *process)
{
    if (!process->data) {
        const struct tracked_process fresh = {
            .container = "",
            .gap_count = tracker->gap_count,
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

static struct jit_names *jit_names_of(struct tracker *tracker, struct process *process)
{
    struct tracked_process *tracked = process->data;
    if (!tracked->jit)
        tracked->jit = jit_names_create(process->pid, tracker->binaries->platform, tracker->out);
    return tracked->jit;
}

void tracker_note_generated(struct tracker *tracker, struct process *process, uint64_t address)
{
    struct jit_names *names = jit_names_of(tracker, process);
    jit_names_note(names, address, tracker->time);
    tracker->patience = MIN_OF(tracker->patience, jit_names_patience(names, tracker->time));
}

/* The file's identity goes in the record if it fits there, and else in a note before it. */
static void emit_identified(struct tracker *tracker, struct task_change change,
                            const struct live_binary *binary)
{
    const char *id = binary_id_text(binary->id);
    change.mapping.build_id = recorded_build_id_of(binary->id.gnu);
    const bool is_file_of_code = binary->kind == BINARY_GENERATED && binary->file.fd >= 0;
    if (is_file_of_code || (id && !change.mapping.build_id.hex[0]))
        emit_note(tracker->out,
                  (struct recorder_note){NOTE_BINARY_ID, change.origin.pid, change.origin.time,
                                         .text = id, .detail = change.text});
    emit_change(tracker->out, &change);
    if (tracker->stores_stacks && binary->kind == BINARY_FILE && binary->file.elf)
        emit_data_segments(tracker->out, &change, binary->file.elf);
}

static void apply_map(struct tracker *tracker, struct process *process,
                      struct queued_change *queued)
{
    const struct task_change *change = &queued->change;
    const struct tracked_process *tracked = process->data;
    struct live_binary *binary = queued->binary;
    if (binary->kind == BINARY_FILE && !binary->file.elf && tracked->parent_pid)
        binary = binary_set_open(tracker->binaries, change, tracked->parent_pid);
    const struct memory_mapping *mapping = &change->mapping;
    space_map(
        &process->space,
        (struct region){mapping->start, mapping->end, mapping->file_offset, {.binary = binary}});
    emit_identified(tracker, *change, binary);
    if (queued->jitdump_fd >= 0)
        jit_names_follow_dump(jit_names_of(tracker, process), file_take(&queued->jitdump_fd));
    else if (binary->kind == BINARY_GENERATED && change->text[0] != '[')
        jit_names_of(tracker, process);
}

static void rename_thread(struct tracker *tracker, struct thread *thread,
                          const struct task_change *change)
{
    tasks_rename(&tracker->tasks, thread, change->text);
    emit_change(tracker->out, change);
}

static void apply_exec(struct tracker *tracker, const struct task_change *change)
{
    struct thread *thread = tasks_thread(&tracker->tasks, change->origin.pid, change->origin.tid);
    const struct tracked_process before = *track(tracker, thread->process);
    tasks_exec(&tracker->tasks, thread->process);
    struct tracked_process *tracked = track(tracker, thread->process);
    tracked->container = before.container;
    tracked->parent_pid = before.parent_pid;
    thread->stack = (struct address_range){0};
    rename_thread(tracker, thread, change);
    look_up_container(tracker, thread->process);
}

static void apply_fork(struct tracker *tracker, const struct task_change *change)
{
    const struct sample_id child = change->origin;
    const struct tracked_process *parent =
        tracker_thread(tracker, change->parent_pid, change->parent_tid)->process->data;
    const char *container = parent->container;
    struct thread *thread =
        tasks_fork(&tracker->tasks, child.pid, child.tid, change->parent_pid, change->parent_tid);
    emit_change(tracker->out, change);
    /* A parent outside our PID namespace has the ID 0, and nothing to hand down. */
    if (child.pid == change->parent_pid || !change->parent_pid)
        return;
    struct tracked_process *tracked = track(tracker, thread->process);
    tracked->container = container;
    tracked->parent_pid = change->parent_pid;
}

static void apply(struct tracker *tracker, struct queued_change *queued)
{
    const struct task_change *change = &queued->change;
    const struct sample_id task = change->origin;
    if (queued->is_gap) {
        tracker->gap_count++;
        return;
    }
    switch (change->kind) {
    case CHANGE_MAP:
        apply_map(tracker, tracker_thread(tracker, task.pid, task.tid)->process, queued);
        break;
    case CHANGE_NAME:
        rename_thread(tracker, tracker_thread(tracker, task.pid, task.tid), change);
        break;
    case CHANGE_EXEC:
        apply_exec(tracker, change);
        break;
    case CHANGE_FORK:
        apply_fork(tracker, change);
        break;
    case CHANGE_EXIT:
        tasks_exit(&tracker->tasks, task.tid);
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
    if (change->kind != CHANGE_MAP)
        return queued;
    if (jitdump_is_named(change->text))
        queued.jitdump_fd = mapped_file_open_growing(change);
    else
        queued.binary = binary_set_open(tracker->binaries, change, 0);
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

static void queue_gap(void *context, uint64_t time)
{
    struct tracker *tracker = context;
    struct queued_change gap =
        prepare(tracker, &(struct task_change){CHANGE_EXIT, {.time = time}, .text = ""});
    gap.is_gap = true;
    vec_push(&tracker->queue, gap);
    tracker->is_queue_sorted = false;
}

struct change_listener tracker_listener(struct tracker *tracker)
{
    return (struct change_listener){queue_change, queue_gap, tracker};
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
    return tracker->tasks.exit_count || tracker->gap_count ||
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

void tracker_advance(struct tracker *tracker, uint64_t time)
{
    if (!tracker->is_queue_sorted)
        sort_queue(tracker);
    while (tracker->next_queued < tracker->queue.count &&
           tracker->queue.items[tracker->next_queued].change.origin.time <= time) {
        struct queued_change *queued = &tracker->queue.items[tracker->next_queued++];
        tracker->time = MAX_OF(tracker->time, queued->change.origin.time);
        apply(tracker, queued);
        release_change(queued);
    }
    tracker->time = MAX_OF(tracker->time, time);
}

static void apply_at_once(void *context, const struct task_change *change)
{
    struct queued_change queued = prepare(context, change);
    apply(context, &queued);
    release_change(&queued);
}

/* An exec may be among the changes that were dropped, and no binary is better than a wrong one. */
static void forget_mappings(struct tracker *tracker, const struct process *process)
{
    AUTO_FREE char *name = xstrdup(process->name);
    const struct sample_id origin = {process->pid, process->pid, tracker->time};
    apply_exec(tracker, &(struct task_change){CHANGE_EXEC, origin, .text = name});
}

struct thread *tracker_thread(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    struct thread *thread = tasks_thread(&tracker->tasks, pid, tid);
    struct tracked_process *tracked = thread->process->data;
    if (tracked && tracked->gap_count == tracker->gap_count)
        return thread;
    if (tracked)
        forget_mappings(tracker, thread->process);
    else
        track(tracker, thread->process);
    /* After an exec that is yet to be applied, /proc shows another program than was running. */
    if (pid && tracker->has_proc && !is_queued(tracker, CHANGE_EXEC, pid))
        tracker->hidden_count += !snapshot_process(pid, tracker->time, apply_at_once, tracker);
    return tasks_thread(&tracker->tasks, pid, tid);
}

struct thread *tracker_sampled_thread(struct tracker *tracker, struct sample_id origin)
{
    struct thread *thread = tracker_thread(tracker, origin.pid, origin.tid);
    const struct tracked_process *tracked = thread->process->data;
    if (tracker->time - tracked->container_time >= CONTAINER_LIFETIME)
        look_up_container(tracker, thread->process);
    return thread;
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
        space_each (region, &process->space)
            binary_set_keep(binaries, region->owner.binary);
    }
    for (size_t i = tracker->next_queued; i < tracker->queue.count; i++)
        binary_set_keep(binaries, tracker->queue.items[i].binary);
    binary_set_sweep(binaries);
}

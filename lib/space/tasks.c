#include "lib/space/tasks.h"

static void release_data(const struct tasks *tasks, struct process *process)
{
    if (process->data && tasks->release)
        tasks->release(tasks->context, process);
    process->data = NULL;
}

static void destroy_thread(struct tasks *tasks, struct thread *thread)
{
    if (!thread)
        return;
    struct process *process = thread->process;
    free(thread);
    if (--process->thread_count)
        return;
    if (!process->is_replaced)
        map_remove(&tasks->processes, process->pid);
    release_data(tasks, process);
    space_deinit(&process->space);
    free(process);
}

static struct process *create_process(struct tasks *tasks, uint32_t pid)
{
    struct process *process = NEW(struct process);
    process->pid = pid;
    struct process *earlier = map_put(&tasks->processes, pid, process);
    if (earlier)
        earlier->is_replaced = true;
    return process;
}

static struct thread *create_thread(struct tasks *tasks, struct process *process, uint32_t tid)
{
    struct thread *thread = NEW(struct thread);
    thread->tid = tid;
    thread->serial = ++tasks->thread_count;
    thread->process = process;
    process->thread_count++;
    destroy_thread(tasks, map_put(&tasks->threads, tid, thread));
    return thread;
}

struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct thread *thread = map_get(&tasks->threads, tid);
    if (thread && thread->process->pid == pid && !thread->process->is_replaced)
        return thread;
    struct process *process = map_get(&tasks->processes, pid);
    return create_thread(tasks, process ? process : create_process(tasks, pid), tid);
}

struct thread *tasks_fork(struct tasks *tasks, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                          uint32_t parent_tid)
{
    /* A copy, since input that names a task as its own parent makes the child replace it. */
    const struct thread parent = *tasks_thread(tasks, parent_pid, parent_tid);
    struct process *process = parent.process;
    if (pid != parent_pid) {
        process = create_process(tasks, pid);
        space_copy(&process->space, &parent.process->space);
        memcpy(process->name, parent.name, sizeof process->name);
    }
    struct thread *child = create_thread(tasks, process, tid);
    memcpy(child->name, parent.name, sizeof child->name);
    return child;
}

void tasks_exec(struct tasks *tasks, struct process *process)
{
    release_data(tasks, process);
    space_deinit(&process->space);
}

void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name)
{
    memset(thread->name, 0, sizeof thread->name);
    memcpy(thread->name, name, strnlen(name, sizeof thread->name - 1));
    if (thread->tid == thread->process->pid)
        memcpy(thread->process->name, thread->name, sizeof thread->name);
    /* A thread that calls exec takes over the ID of its leader, whose exit was reported. */
    thread->exit_number = 0;
    tasks->name_changes++;
}

void tasks_exit(struct tasks *tasks, uint32_t tid)
{
    struct thread *thread = map_get(&tasks->threads, tid);
    if (!thread || thread->exit_number)
        return;
    thread->exit_number = ++tasks->exit_count;
    uint32_t *slot = &tasks->exited[tasks->exit_count % TASKS_LINGERING];
    const struct thread *oldest = map_get(&tasks->threads, *slot);
    if (oldest && oldest->exit_number && oldest->exit_number + TASKS_LINGERING == tasks->exit_count)
        destroy_thread(tasks, map_remove(&tasks->threads, *slot));
    *slot = tid;
}

void tasks_deinit(struct tasks *tasks)
{
    map_each (entry, &tasks->threads)
        destroy_thread(tasks, entry->value);
    map_deinit(&tasks->threads);
    map_deinit(&tasks->processes);
}

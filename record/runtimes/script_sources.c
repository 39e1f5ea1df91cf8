#include "record/runtimes/script_sources.h"

#include "bpf/script_python.h"
#include "bpf/script_stacks.h"

/* Enough for the samples that one CPU takes within twice the slack. */
#define MOST_WAITING 32

/* Oldest first. */
struct waiting_frames {
    VEC(struct script_record *) records;
    struct script_record *taken;
};

static uint64_t key_of(uint32_t cpu, uint64_t event)
{
    return event << 32 | cpu;
}

static void drop_oldest(struct waiting_frames *waiting, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(waiting->records.items[i]);
    waiting->records.count -= count;
    if (count)
        memmove(waiting->records.items, waiting->records.items + count,
                waiting->records.count * sizeof(void *));
}

void script_sources_hold(struct script_sources *sources, const struct script_record *record)
{
    const uint64_t key = key_of(record->cpu, record->event);
    struct waiting_frames *waiting = map_get(&sources->waiting, key);
    if (!waiting)
        map_put(&sources->waiting, key, waiting = NEW(struct waiting_frames));
    drop_oldest(waiting, waiting->records.count == MOST_WAITING);
    vec_push(&waiting->records, xmemdup(record, offsetof(struct script_record, frames) +
                                                    record->count * sizeof *record->frames));
}

/*
 * A perf event takes its time after the program has run or, from Linux 6.3, just before. So a
 * sample's frames are the last that precede it or, if all those have been taken, the next.
 */
const struct script_record *script_sources_take(struct script_sources *sources,
                                                struct sample_id origin, uint32_t event,
                                                uint64_t slack)
{
    struct waiting_frames *waiting = map_get(&sources->waiting, key_of(origin.cpu, event));
    size_t found = SIZE_MAX;
    for (size_t i = 0; waiting && i < waiting->records.count; i++) {
        const struct script_record *record = waiting->records.items[i];
        if (record->tid == origin.tid && record->time - origin.time + slack <= 2 * slack &&
            (found == SIZE_MAX || record->time <= origin.time))
            found = i;
    }
    if (found == SIZE_MAX)
        return NULL;
    free(waiting->taken);
    waiting->taken = TAKE(waiting->records.items[found]);
    drop_oldest(waiting, found + 1);
    return waiting->taken;
}

const struct script_record *script_sources_walk(struct script_sources *sources,
                                                const struct interpreter *interpreter,
                                                struct sample_id origin, uint64_t sp)
{
    const struct script_process *process = &interpreter->walk;
    free(sources->own_walk);
    struct script_draft *walk = sources->own_walk = NEW(struct script_draft);
    struct script_record *record = &walk->record;
    record->pid = origin.pid;
    record->tid = origin.tid;
    struct script_thread thread;
    const bool is_found =
        interpreter->runtime->find_thread &&
        interpreter->runtime->find_thread(interpreter, origin.pid, origin.tid, sp, &thread);
    if (process->kind != SCRIPT_PYTHON)
        start_stack(walk, process, is_found ? thread.state : 0);
    else if (is_found)
        start_python(walk, &process->layout, thread.state);
    const bool has_thread = walk->frame;
    for (; walk->frame && record->count < SCRIPT_FRAMES; record->count++) {
        if (process->kind == SCRIPT_PYTHON)
            copy_python_frame(walk, &process->layout, &record->frames[record->count]);
        else
            copy_stack_frame(walk, process, &record->frames[record->count]);
    }
    record->outcome = !has_thread   ? SCRIPT_UNKNOWN_THREAD
                      : walk->frame ? SCRIPT_TOO_DEEP
                                    : SCRIPT_WHOLE;
    return record;
}

void script_sources_deinit(struct script_sources *sources)
{
    map_each (entry, &sources->waiting) {
        struct waiting_frames *waiting = entry->value;
        drop_oldest(waiting, waiting->records.count);
        vec_free(&waiting->records);
        free(waiting->taken);
        free(waiting);
    }
    map_deinit(&sources->waiting);
    free(sources->own_walk);
}

/* Copies the frames of a process's interpreter. See scripts.h. */
#pragma once

#include "bpf/script_marks.h"
#include "bpf/script_python.h"
#include "bpf/script_stacks.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, SCRIPT_PROCESSES);
    __type(key, __u32);
    __type(value, struct script_process);
} script_processes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, SCRIPT_THREADS);
    __type(key, __u32);
    __type(value, struct script_thread);
} script_threads SEC(".maps");

/* A program's only thread needs no looking up, so even its first sample has frames. */
static __always_inline __u64 find_thread(const struct script_process *process,
                                         const struct script_record *record)
{
    const struct script_layout *layout = &process->layout;
    const struct script_thread *known = bpf_map_lookup_elem(&script_threads, &record->tid);
    if (known && script_word(0, layout, known->state + layout->thread_id) == known->id)
        return known->state;
    const __u64 interpreter = script_word(0, layout, process->root + layout->first_interpreter);
    const __u64 state = script_word(0, layout, interpreter + layout->first_thread);
    const __u64 others = script_word(0, layout, interpreter + layout->next_interpreter) |
                         script_word(0, layout, state + layout->next_thread);
    return record->tid == record->pid && !others ? state : 0;
}

/* The kernel allows 32 tail calls, and the verifier goes through every turn of a loop. */
#define FRAMES_PER_CALL 7
_Static_assert(SCRIPT_FRAMES <= 30 * FRAMES_PER_CALL, "the last call is for the sample");

/* Finds the innermost frame. False if the process has no interpreter that we know. */
static __always_inline bool begin_walk(struct script_draft *walk)
{
    const __u32 only_key = 0;
    struct script_record *record = &walk->record;
    const struct script_process *process = bpf_map_lookup_elem(&script_processes, &record->pid);
    struct seen_marks *seen = bpf_map_lookup_elem(&script_marks, &only_key);
    if (!process || !seen)
        return false;
    record->stack_size = walk->frame = walk->news = record->count = 0;
    if (process->kind != SCRIPT_PYTHON) {
        const struct script_thread *known = bpf_map_lookup_elem(&script_threads, &record->tid);
        start_stack(walk, process, known && known->id == process->root ? known->state : 0);
        note_seen(walk, seen, record->tid);
        record->outcome = walk->frame ? SCRIPT_WHOLE : SCRIPT_UNKNOWN_THREAD;
        return true;
    }
    const struct script_layout *layout = &process->layout;
    const __u64 state = find_thread(process, record);
    record->outcome = state ? SCRIPT_WHOLE : SCRIPT_UNKNOWN_THREAD;
    if (!state) {
        note_seen(walk, seen, record->tid);
        return true;
    }
    start_python(walk, layout, state);
    return true;
}

/* Copies a few more frames. False once there are no more to copy. */
static __always_inline bool continue_walk(struct script_draft *walk)
{
    const __u32 only_key = 0;
    struct script_record *record = &walk->record;
    const struct script_process *process = bpf_map_lookup_elem(&script_processes, &record->pid);
    struct seen_marks *seen = bpf_map_lookup_elem(&script_marks, &only_key);
#pragma nounroll
    for (__u32 i = 0; i < FRAMES_PER_CALL; i++) {
        __u64 count = *(volatile __u32 *)&record->count;
        barrier_var(count);
        if (!process || !seen || !walk->frame || count >= SCRIPT_FRAMES) {
            record->outcome = walk->frame ? SCRIPT_TOO_DEEP : record->outcome;
            return false;
        }
        struct script_frame *copy = &record->frames[count];
        copy->mark = 0;
        if (*(const volatile __u64 *)&process->kind == SCRIPT_PYTHON)
            copy_python_frame(walk, &process->layout, copy);
        else
            copy_stack_frame(walk, process, copy);
        note_seen(walk, seen, copy->mark);
        record->count++;
    }
    return true;
}

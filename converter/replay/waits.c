#include "converter/replay/waits.h"

#include <stdio.h>

struct open_wait {
    bool is_open;
    struct stream_sample sample; /* It points to the copies below. */
    struct sample_task task;
    char process_name[TASK_NAME_SIZE], thread_name[TASK_NAME_SIZE];
    VEC(frame_id) frames;
};

static struct open_wait *wait_of(struct open_waits *waits, uint32_t tid)
{
    struct open_wait *wait = map_get(&waits->by_thread, tid);
    if (wait)
        return wait;
    wait = NEW(struct open_wait);
    vec_push(&waits->list, wait);
    map_put(&waits->by_thread, tid, wait);
    waits->bytes_held += sizeof *wait;
    return wait;
}

void waits_begin(struct open_waits *waits, const struct stream_sample *sample)
{
    struct open_wait *wait = wait_of(waits, sample->task->tid);
    waits->bytes_held -= wait->frames.capacity * sizeof(frame_id);
    wait->frames.count = 0;
    vec_append(&wait->frames, sample->frames, sample->depth);
    waits->bytes_held += wait->frames.capacity * sizeof(frame_id);

    (void)snprintf(wait->process_name, TASK_NAME_SIZE, "%s", sample->task->process_name);
    (void)snprintf(wait->thread_name, TASK_NAME_SIZE, "%s", sample->task->thread_name);
    wait->task = *sample->task;
    wait->task.process_name = wait->process_name;
    wait->task.thread_name = wait->thread_name;
    wait->sample = *sample;
    wait->sample.task = &wait->task;
    wait->sample.frames = wait->frames.items;
    wait->is_open = true;
}

static void end_wait(struct open_waits *waits, struct open_wait *wait, uint64_t time)
{
    if (!wait || !wait->is_open)
        return;
    wait->is_open = false;
    /* Views leave out a sample that weighs nothing. */
    wait->sample.weight = time > wait->sample.time ? time - wait->sample.time : 1;
    waits->take(waits->context, &wait->sample);
}

void waits_see_thread(struct open_waits *waits, uint32_t tid, uint64_t time)
{
    waits->latest_time = MAX_OF(waits->latest_time, time);
    end_wait(waits, map_get(&waits->by_thread, tid), time);
}

void waits_flush(struct open_waits *waits)
{
    vec_each (wait, &waits->list)
        end_wait(waits, *wait, waits->latest_time);
}

void waits_deinit(struct open_waits *waits)
{
    vec_each (wait, &waits->list) {
        vec_free(&(*wait)->frames);
        free(*wait);
    }
    vec_free(&waits->list);
    map_deinit(&waits->by_thread);
}

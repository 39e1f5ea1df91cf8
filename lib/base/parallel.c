#include "lib/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "lib/base/background.h"
#include "lib/base/memory.h"

/* Each thread costs memory, and no stage has work for more. */
#define MOST_DEFAULT_JOBS 16

struct work {
    parallel_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
};

struct pool_thread {
    struct work *work;
    unsigned number;
    pthread_t thread;
};

static void *run_worker(void *argument)
{
    const struct pool_thread *worker = argument;
    struct work *work = worker->work;
    for (size_t index; (index = atomic_fetch_add(&work->next, 1)) < work->count;)
        work->task(work->context, index, worker->number);
    return NULL;
}

void parallel_for(unsigned jobs, size_t count, parallel_task *task, void *context)
{
    struct work work = {.task = task, .context = context, .count = count};
    const size_t wanted = MIN_OF(jobs, count);
    AUTO_FREE struct pool_thread *workers = xcalloc(wanted + 1, sizeof *workers);
    unsigned started = 1;
    for (; started < wanted; started++) {
        workers[started] = (struct pool_thread){.work = &work, .number = started};
        if (!thread_start(&workers[started].thread, run_worker, &workers[started]))
            break;
    }
    workers[0].work = &work;
    run_worker(&workers[0]);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
}

unsigned parallel_default_jobs(void)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = CPU_COUNT(&allowed);
#endif
    return cores < 1 ? 1 : (unsigned)MIN_OF(cores, MOST_DEFAULT_JOBS);
}

#include "record/worker.h"

#include "lib/base/background.h"

#include <sys/resource.h>

void worker_init(struct worker *worker)
{
    *worker = (struct worker){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_news = PTHREAD_COND_INITIALIZER,
    };
}

static void *run_jobs(void *argument)
{
    struct worker *worker = argument;
    /* The sampling thread's priority is not for this one. On Linux, each has its own. */
    if (getpriority(PRIO_PROCESS, 0) < 0)
        setpriority(PRIO_PROCESS, 0, 0);
    pthread_mutex_lock(&worker->lock);
    while (worker->jobs.count || !worker->is_closing) {
        for (size_t next = 0; next < worker->jobs.count; next++) {
            const struct worker_job job = worker->jobs.items[next];
            pthread_mutex_unlock(&worker->lock);
            job.run(job.argument);
            pthread_mutex_lock(&worker->lock);
        }
        worker->jobs.count = 0;
        if (!worker->is_closing)
            pthread_cond_wait(&worker->has_news, &worker->lock);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

void worker_add(struct worker *worker, struct worker_job job)
{
    if (!worker->has_thread)
        worker->has_thread = thread_start(&worker->thread, run_jobs, worker);
    if (!worker->has_thread) {
        job.run(job.argument);
        return;
    }
    pthread_mutex_lock(&worker->lock);
    vec_push(&worker->jobs, job);
    pthread_mutex_unlock(&worker->lock);
    /* Woken earlier, it would only go back to sleep on the lock. */
    pthread_cond_signal(&worker->has_news);
}

void worker_finish(struct worker *worker)
{
    if (!worker->has_thread)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->is_closing = true;
    pthread_cond_signal(&worker->has_news);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);
    vec_free(&worker->jobs);
    worker->has_thread = worker->is_closing = false;
}

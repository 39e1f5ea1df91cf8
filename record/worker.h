/* A thread that runs jobs in order, for slow work that must not hold up the sampling. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "lib/base/vec.h"

struct worker_job {
    void (*run)(void *argument);
    void *argument;
};

struct worker {
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    pthread_t thread;
    VEC(struct worker_job) jobs;
    bool has_thread, is_closing;
};

void worker_init(struct worker *worker);

/* The thread starts with the first job. If it cannot, the job runs before this returns. */
void worker_add(struct worker *worker, struct worker_job job);

/* Waits for the jobs. The worker can be used again. */
void worker_finish(struct worker *worker);

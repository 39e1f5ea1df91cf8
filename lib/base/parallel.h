/* Spreading independent tasks over threads. */
#pragma once

#include <stddef.h>

/* `worker` is below the number of jobs, and no two running tasks share it. */
typedef void parallel_task(void *context, size_t index, unsigned worker);

/*
 * Runs the task for each index below `count`, started in order, on up to `jobs` threads, of which
 * the caller is one. Threads that cannot be started only make it slower.
 */
void parallel_for(unsigned jobs, size_t count, parallel_task *task, void *context);

/* The cores that this process may use. */
unsigned parallel_default_jobs(void);

/* One task at a time on another thread. A zeroed one is idle. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/*
 * Starts a thread that takes no signal but those of its own faults. The main thread can then hold
 * signals off for the whole process. False if no thread can be had.
 */
bool thread_start(pthread_t *thread, void *(*task)(void *), void *argument);

/* Holds off this thread's signals, but for faults, until the result is released. Make it SCOPED. */
sigset_t signals_hold(void);
void signals_release(const sigset_t *before);

struct background {
    pthread_t thread;
    bool is_running;
};

/* It must be idle. If no thread can be had, the task runs before this returns. */
void background_start(struct background *background, void *(*task)(void *), void *argument);

/* Returns once it is idle. */
void background_wait(struct background *background);

/* One task at a time on another thread. A zeroed one is idle. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct background {
    pthread_t thread;
    bool is_running;
};

/* It must be idle. If no thread can be had, the task runs before this returns. */
void background_start(struct background *background, void *(*task)(void *), void *argument);

/* Returns once it is idle. */
void background_wait(struct background *background);

#include "lib/base/background.h"

void background_start(struct background *background, void *(*task)(void *), void *argument)
{
    background->is_running = pthread_create(&background->thread, NULL, task, argument) == 0;
    if (!background->is_running)
        task(argument);
}

void background_wait(struct background *background)
{
    if (background->is_running)
        pthread_join(background->thread, NULL);
    background->is_running = false;
}

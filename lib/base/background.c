#include "lib/base/background.h"

#include "lib/base/memory.h"

sigset_t signals_hold(void)
{
    sigset_t held, before;
    sigfillset(&held);
    sigdelset(&held, SIGBUS);
    sigdelset(&held, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    return before;
}

void signals_release(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

bool thread_start(pthread_t *thread, void *(*task)(void *), void *argument)
{
    SCOPED(signals_release) const sigset_t before = signals_hold();
    return pthread_create(thread, NULL, task, argument) == 0;
}

void background_start(struct background *background, void *(*task)(void *), void *argument)
{
    background->is_running = thread_start(&background->thread, task, argument);
    if (!background->is_running)
        task(argument);
}

void background_wait(struct background *background)
{
    if (background->is_running)
        pthread_join(background->thread, NULL);
    background->is_running = false;
}

#include "record/signals.h"

#include <errno.h>
#include <pthread.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "lib/base/file.h"

struct error *signals_init(struct stop_signals *signals)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    /* Even if it is ignored, as a script's background jobs have it: kill -INT should work. */
    sigaddset(&wanted, SIGINT);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&wanted, SIGHUP);
    signals->fd = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals->fd < 0)
        return error_system(errno, "cannot wait for signals");
    pthread_sigmask(SIG_BLOCK, &wanted, &signals->earlier_mask);
    /* While it is ignored, a child's status is thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->earlier_child_action);
    return NULL;
}

void signals_restore(const struct stop_signals *signals)
{
    sigaction(SIGCHLD, &signals->earlier_child_action, NULL);
    pthread_sigmask(SIG_SETMASK, &signals->earlier_mask, NULL);
}

void signals_deinit(struct stop_signals *signals)
{
    if (signals->fd < 0)
        return;
    /* The recording has stopped, so these have been answered. */
    while (signals_take(signals).signal_number)
        ;
    signals_restore(signals);
    file_close(&signals->fd);
}

struct stop_request signals_take(const struct stop_signals *signals)
{
    struct signalfd_siginfo received;
    while (read(signals->fd, &received, sizeof received) == sizeof received) {
        /* A hangup goes only to the session's leader. */
        const bool is_from_terminal =
            received.ssi_code == SI_KERNEL && received.ssi_signo == SIGINT;
        if (received.ssi_signo != SIGCHLD)
            return (struct stop_request){(int)received.ssi_signo, is_from_terminal};
    }
    return (struct stop_request){0};
}

bool signals_ask_to_stop(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGHUP));
}

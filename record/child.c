#include "record/child.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

#define STATUS_NOT_RUN 127
#define STATUS_SIGNAL_BASE 128

/* The channel closes on exec, so the parent reads either its end or the reason for a failure. */
static _Noreturn void run_when_released(int channel, char *const *command,
                                        const struct stop_signals *signals, bool yields_output)
{
    char go;
    if (read(channel, &go, sizeof go) != sizeof go)
        _exit(STATUS_NOT_RUN);
    /* If we die, say for want of memory, nothing would be left to end the command. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signals_restore(signals);
    if (yields_output)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(command[0], command);
    const int code = errno;
    send(channel, &code, sizeof code, MSG_NOSIGNAL);
    _exit(STATUS_NOT_RUN);
}

struct error *child_fork(struct child_process *child, char *const *command,
                         const text_list *settings, const struct stop_signals *signals,
                         bool yields_output)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot start %s", command[0]);
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    const pid_t pid = fork();
    if (pid < 0)
        return error_system(errno, "cannot start %s", command[0]);
    if (pid == 0) {
        file_close(&ours);
        vec_each (setting, settings)
            putenv(*setting);
        run_when_released(theirs, command, signals, yields_output);
    }
    *child = (struct child_process){.pid = pid, .channel = file_take(&ours), .name = command[0]};
    return NULL;
}

struct error *child_release(struct child_process *child)
{
    AUTO_CLOSE int channel = file_take(&child->channel);
    const char go = 1;
    int code = 0;
    size_t got;
    if (send(channel, &go, sizeof go, MSG_NOSIGNAL) != sizeof go ||
        file_read(channel, &code, sizeof code, &got) != 0)
        code = errno;
    if (!code)
        return NULL;
    struct error *error = error_system(code, "cannot run %s", child->name);
    if (code == ENOENT && !strchr(child->name, '/'))
        error_hint(error, "it is not on PATH; for a program in this directory, write ./%s",
                   child->name);
    return error;
}

static void reap(struct child_process *child, int options)
{
    int status;
    struct rusage usage;
    if (!child->pid || wait4(child->pid, &status, options, &usage) != child->pid)
        return;
    child->pid = 0;
    child->user_nanos = (uint64_t)usage.ru_utime.tv_sec * NANOS_PER_SECOND +
                        (uint64_t)usage.ru_utime.tv_usec * (NANOS_PER_MILLI / 1000);
    child->status =
        WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

bool child_has_ended(struct child_process *child)
{
    reap(child, WNOHANG);
    return !child->pid;
}

void child_signal(const struct child_process *child, int signal_number)
{
    if (child->pid)
        kill(child->pid, signal_number);
}

void child_deinit(struct child_process *child)
{
    file_close(&child->channel);
    child_signal(child, SIGKILL);
    reap(child, 0);
}

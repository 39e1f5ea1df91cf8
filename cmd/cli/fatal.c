/* The failures that cannot travel back as an error. None leaves an output behind. */
#include "cmd/cli/fatal.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cmd/cli/allocator.h"
#include "cmd/cli/command.h"
#include "lib/base/file.h"
#include "lib/base/json.h"

/* Safe in a signal handler, and needs no memory. */
static _Noreturn void die(const char *message)
{
    const int unreportable = file_write(STDERR_FILENO, message, strlen(message));
    (void)unreportable;
    _exit(STATUS_FAILED);
}

_Noreturn void out_of_memory(void)
{
    die("perfport: error: out of memory\n"
        "  try -j 1, fewer --labels, or a part of the recording with --pid or --time\n");
}

_Noreturn void out_of_descriptors(void)
{
    die("perfport: error: out of file descriptors: too many open files\n"
        "  raise the limit with ulimit -n\n");
}

static void on_bus_error(int signal_number)
{
    (void)signal_number;
    die("perfport: error: an input file shrank or became unreadable while it was being read\n"
        "  run again once nothing is writing to it\n");
}

/* A handler, unlike SIG_IGN, is not inherited by a command that is recorded. */
static void let_the_write_fail(int signal_number)
{
    (void)signal_number;
}

static void handle_unless_ignored(int signal_number, void (*handler)(int))
{
    struct sigaction action;
    if (sigaction(signal_number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return;
    action = (struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(signal_number, &action, NULL);
}

/*
 * Otherwise an output could get the number of a closed stream, and messages would land in it.
 * A write to these fails, and a recorded command finds them closed.
 */
static void reserve_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
}

void fatal_install(void)
{
    reserve_closed_streams();
    handle_unless_ignored(SIGBUS, on_bus_error);
    handle_unless_ignored(SIGPIPE, let_the_write_fail);
    handle_unless_ignored(SIGXFSZ, let_the_write_fail);
    allocator_guard_stack();
    json_set_alloc_funcs(xmalloc, free);
}

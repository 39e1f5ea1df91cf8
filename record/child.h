/* The command that is recorded: a child that waits, before its exec, until the events are on it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "record/signals.h"

struct child_process {
    pid_t pid; /* 0 if there is none, or once it has ended. */
    int channel;
    const char *name;
    int status; /* Once it has ended: its exit status, or 128 and the signal, as a shell says. */
    uint64_t user_nanos; /* Its CPU time in user space, with that of the children it reaped. */
};

/* `settings` join its environment. With `yields_output`, the child's standard output goes to
 * standard error. */
MUST_CHECK struct error *child_fork(struct child_process *child, char *const *command,
                                    const text_list *settings, const struct stop_signals *signals,
                                    bool yields_output);

/* Lets it call exec, and waits for that to succeed. */
MUST_CHECK struct error *child_release(struct child_process *child);

/* Whether it has ended. Never blocks. */
bool child_has_ended(struct child_process *child);

void child_signal(const struct child_process *child, int signal_number);

/* Kills it if it is still there, and waits for it. */
void child_deinit(struct child_process *child);

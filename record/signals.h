/* The signals that end a recording, and a child's, as something to poll. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "lib/base/error.h"

struct stop_signals {
    int fd;
    sigset_t earlier_mask;
    struct sigaction earlier_child_action;
};

/* Call it before any thread starts, so that all of them block these signals. */
MUST_CHECK struct error *signals_init(struct stop_signals *signals);

/* Puts back what signals_init found, as a child needs before its exec. */
void signals_restore(const struct stop_signals *signals);
void signals_deinit(struct stop_signals *signals);

struct stop_request {
    int signal_number;     /* 0 if there is none. */
    bool is_from_terminal; /* Then the whole process group has had it. */
};

/* Takes the next request to stop, and the signals of children before it. Never blocks. */
struct stop_request signals_take(const struct stop_signals *signals);

/* Whether such a request waits to be taken. */
bool signals_ask_to_stop(void);

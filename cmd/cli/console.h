/*
 * Messages, on standard error. Every one is made printable first, since most quote names that
 * came from input. Any thread may call these.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "lib/base/error.h"
#include "lib/base/observer.h"

enum verbosity {
    VERBOSITY_QUIET, /* Warnings and errors alone. */
    VERBOSITY_NORMAL,
    VERBOSITY_DETAILED,
};

struct console {
    enum verbosity verbosity;
    struct observer observer; /* Leads back here. */

    bool is_terminal, has_colour, shows_progress;
    uint64_t next_progress_time;
    pthread_mutex_t lock;
};

/* The console must not move afterwards. */
void console_init(struct console *console);

void console_error(struct console *console, const struct error *error);
void console_warn(struct console *console, const char *format, ...) PRINTF_LIKE(2);

/* An indented line that continues the last warning or error. */
void console_follow_up(struct console *console, const char *format, ...) PRINTF_LIKE(2);

/* Not under -q. */
void console_say(struct console *console, const char *format, ...) PRINTF_LIKE(2);

/* Only under -v. */
void console_detail(struct console *console, const char *format, ...) PRINTF_LIKE(2);

/* Takes the progress line away, before results go to the same terminal. */
void console_end_progress(struct console *console);

/* Whether colour suits this descriptor: a terminal that has it, and no NO_COLOR. */
bool console_colour_suits(int fd);

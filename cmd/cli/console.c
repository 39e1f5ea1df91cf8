#include "cmd/cli/console.h"

#include <stdio.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

#define PROGRESS_DELAY NANOS_PER_SECOND
#define PROGRESS_INTERVAL (100 * NANOS_PER_MILLI)
#define ERASE_LINE "\r\033[K"

struct heading {
    const char *plain, *coloured;
};

static const struct heading error_heading = {"perfport: error: ",
                                             "perfport: \033[1;31merror:\033[0m "};
static const struct heading warning_heading = {"perfport: warning: ",
                                               "perfport: \033[1;33mwarning:\033[0m "};
static const struct heading plain_heading = {"perfport: ", "perfport: "};
static const struct heading indent = {"  ", "  "};

static bool is_capable_terminal(int fd)
{
    const char *terminal = getenv("TERM");
    return isatty(fd) && !(terminal && text_equals(terminal, "dumb"));
}

bool console_colour_suits(int fd)
{
    const char *no_colour = getenv("NO_COLOR");
    return is_capable_terminal(fd) && !(no_colour && *no_colour);
}

static void erase_progress(struct console *console)
{
    if (console->shows_progress)
        (void)fputs(ERASE_LINE, stderr);
    console->shows_progress = false;
}

void console_end_progress(struct console *console)
{
    pthread_mutex_lock(&console->lock);
    erase_progress(console);
    pthread_mutex_unlock(&console->lock);
}

static void print_line(struct console *console, const struct heading *heading, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    pthread_mutex_lock(&console->lock);
    erase_progress(console);
    (void)fprintf(stderr, "%s%s\n", console->has_colour ? heading->coloured : heading->plain,
                  printable);
    pthread_mutex_unlock(&console->lock);
}

static void print_notice(void *context, enum notice_level level, const char *message)
{
    struct console *console = context;
    const enum verbosity needed = level == NOTICE_DETAIL ? VERBOSITY_DETAILED : VERBOSITY_NORMAL;
    if (level == NOTICE_WARNING)
        print_line(console, &warning_heading, message);
    else if (console->verbosity >= needed)
        print_line(console, &plain_heading, message);
}

static void print_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
    struct console *console = context;
    if (!console->is_terminal || console->verbosity == VERBOSITY_QUIET)
        return;
    pthread_mutex_lock(&console->lock);
    const uint64_t now = clock_nanos(CLOCK_MONOTONIC);
    if (now >= console->next_progress_time) {
        console->next_progress_time = now + PROGRESS_INTERVAL;
        console->shows_progress = true;
        AUTO_FREE char *printable = text_printable(activity);
        AUTO_FREE char *amount = total ? xasprintf("%.0f%%", 100 * (double)done / (double)total)
                                       : xstrdup(text_size(done).text);
        (void)fprintf(stderr, ERASE_LINE "%.64s: %s", printable, amount);
    }
    pthread_mutex_unlock(&console->lock);
}

void console_init(struct console *console)
{
    *console = (struct console){
        .verbosity = VERBOSITY_NORMAL,
        .observer = {print_notice, print_progress, console},
        .is_terminal = is_capable_terminal(STDERR_FILENO),
        .has_colour = console_colour_suits(STDERR_FILENO),
        .next_progress_time = clock_nanos(CLOCK_MONOTONIC) + PROGRESS_DELAY,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

void console_error(struct console *console, const struct error *error)
{
    print_line(console, &error_heading, error->message);
    if (error->hint)
        print_line(console, &indent, error->hint);
}

#define FORMAT_ARGUMENTS(format)                                                                   \
    __extension__({                                                                                \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        char *formatted_ = xvasprintf(format, arguments_);                                         \
        va_end(arguments_);                                                                        \
        formatted_;                                                                                \
    })

void console_warn(struct console *console, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    print_notice(console, NOTICE_WARNING, text);
}

void console_follow_up(struct console *console, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    print_line(console, &indent, text);
}

void console_say(struct console *console, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    print_notice(console, NOTICE_INFO, text);
}

void console_detail(struct console *console, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    print_notice(console, NOTICE_DETAIL, text);
}

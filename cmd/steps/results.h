/* Where report and diff put their results, in which format, and how much of them. */
#pragma once

#include "cmd/cli/command.h"
#include "converter/report/screen.h"

/* -o and --limit. */
extern const struct flag *const results_flags[];

/* A zeroed one is empty. */
struct result_output {
    struct output *output;
    const char *name; /* For messages. */
    bool is_in_file;
    int format;   /* The position among the choices of --format. */
    size_t limit; /* Of rows. 0: the format's own; SIZE_MAX: none. */
    struct screen screen;
};

/*
 * Without --format, the output's extension chooses: `extensions` has one for each choice, and then
 * NULL. Failing that, the format is the first.
 */
MUST_CHECK struct error *results_open(const struct invocation *invocation,
                                      const struct flag *format_flag, const char *const *extensions,
                                      struct result_output *results);
void results_deinit(struct result_output *results);

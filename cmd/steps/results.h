/* Where report and diff put their results, in which format, and how much of them. */
#pragma once

#include "cmd/cli/command.h"
#include "converter/formats/formats.h"

/* --format, with the choices for each use. */
extern const struct flag flag_report_format, flag_diff_format;
/* -o and --limit. */
extern const struct flag *const results_flags[];

/* A zeroed one is empty. */
struct result_output {
    struct output *output;
    const char *name; /* For messages. */
    bool is_in_file;
    const struct format *format;
    struct table_options options;
};

/* Without --format, the output's extension chooses. */
MUST_CHECK struct error *results_open(const struct invocation *invocation, enum format_use use,
                                      struct result_output *results);
/* Not if the user has a table in front of them, which says as much, or has stopped reading. */
bool results_need_summary(const struct result_output *results);
void results_deinit(struct result_output *results);

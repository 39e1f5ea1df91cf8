/* What record says when it is done: what is missing and its remedy, then one line. */
#pragma once

#include "cmd/cli/console.h"
#include "record/record.h"

void record_summary_print(struct console *console, const struct record_options *options,
                          const struct record_result *result);

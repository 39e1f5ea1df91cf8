/* Folded stacks, as flamegraph.pl, inferno and speedscope read them. */
#pragma once

#include "converter/report/top.h"
#include "converter/report/view.h"
#include "lib/base/output.h"

/* A line for each distinct stack, sorted: its frames from the root, and then its weight. */
MUST_CHECK struct error *folded_write(const struct profile_view *view,
                                      const struct table_options *options, struct output *output);

/* The value of --time. */
#pragma once

#include "converter/replay/filter.h"
#include "lib/base/error.h"

/* "FROM,TO", where either may be left out. Both are seconds, times of day, or dates with times. */
MUST_CHECK struct error *time_range_parse(const char *text, struct time_range *range);

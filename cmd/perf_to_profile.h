/* The program under the name of the converter that pprof runs for a perf.data file. */
#pragma once

#include "cmd/cli/command.h"

extern const struct command command_perf_to_profile;

/* Each of these is defined in the file of its name. */
#pragma once

#include "cmd/cli/command.h"

#define PERFPORT_VERSION "0.1.0"

extern const struct command command_record;
extern const struct command command_convert;
extern const struct command command_symbolize;
extern const struct command command_pack;
extern const struct command command_report;
extern const struct command command_diff;
extern const struct command command_export;
extern const struct command command_merge;
extern const struct command command_info;
extern const struct command command_doctor;
extern const struct command command_completions;

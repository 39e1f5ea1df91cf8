#include "cmd/commands.h"

const struct command *const all_commands[] = {
    &command_record, &command_convert, &command_symbolize,   &command_pack,
    &command_report, &command_diff,    &command_export,      &command_merge,
    &command_info,   &command_doctor,  &command_completions, NULL,
};

#include "cmd/commands.h"

const struct command *const all_commands[] = {
    &command_record, &command_convert, &command_symbolize,   &command_pack,
    &command_info,   &command_doctor,  &command_completions, NULL,
};

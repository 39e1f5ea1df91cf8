#include "cmd/commands.h"

const struct command *const all_commands[] = {
    &command_convert,
    NULL,
};

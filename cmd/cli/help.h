/* The text of --help. */
#pragma once

#include "cmd/cli/command.h"

/* The words that run a command, or the program for NULL. The caller frees them. */
char *help_call_of(const struct command *command);

void help_for_program(byte_buffer *text);
void help_for_command(const struct command *command, byte_buffer *text);

/* The text of --help. */
#pragma once

#include "cmd/command.h"

void help_for_program(byte_buffer *text);
void help_for_command(const struct command *command, byte_buffer *text);

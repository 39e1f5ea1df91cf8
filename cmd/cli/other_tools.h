/* What we do in place of perf's and pprof's flags. */
#pragma once

#include "cmd/cli/command.h"

/* A phrase for a usage error of this command, or NULL. `name` has no dashes and no value. */
const char *other_tools_advice(const struct command *command, const char *name);

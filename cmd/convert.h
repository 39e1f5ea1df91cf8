/* The work of `convert`, which perf_to_profile shares. */
#pragma once

#include "cmd/cli/command.h"

MUST_CHECK struct error *convert_file(struct invocation *invocation, const char *recording_path,
                                      const char *profile_path);

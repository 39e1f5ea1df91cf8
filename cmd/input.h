/* INPUT: a profile or a recording, told apart by content. A recording is converted on the way. */
#pragma once

#include "cmd/command.h"
#include "lib/base/output.h"
#include "lib/elf/finder.h"
#include "lib/profile/profile.h"

extern const struct flag flag_kallsyms;

/* --kallsyms, --labels, --pid and the other flags that convert gives every such command. */
extern const struct flag *const input_flags[];

/*
 * Prints the warnings that the input deserves, and names kernel frames from --kallsyms. An unmet
 * --strict sets `invocation->status`. The finder serves unwinding.
 */
MUST_CHECK struct error *input_load(struct invocation *invocation, const char *path,
                                    struct finder *finder, struct profile **profile);

/*
 * Opens an output before the work starts, so that a bad path fails early. Refuses to replace a
 * recording among the operands, and to send `is_binary` output to a terminal.
 */
MUST_CHECK struct error *input_open_output(const struct invocation *invocation, const char *path,
                                           bool is_binary, struct output **output);

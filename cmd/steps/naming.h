/* The naming step, with its flags and its messages, for every command that shows names. */
#pragma once

#include "cmd/cli/command.h"
#include "cmd/messages/naming.h"
#include "symbolize/symbolize.h"

/* --demangle, --force and --explain. */
extern const struct flag *const naming_flags[];

/*
 * Names the frames that have no name, and warns of files that are wrong, damaged or unverified.
 * Declare the result SCOPED(account_deinit). It must not outlive the profile.
 */
struct naming_account naming_run(const struct invocation *invocation, struct finder *finder,
                                 struct profile *profile);

/*
 * The same and its gaps, for a command whose summary is about something else. Small gaps are listed
 * only under -v. `name` is the profile's, for the message.
 */
void naming_fill_in(const struct invocation *invocation, struct finder *finder,
                    struct profile *profile, const char *name);

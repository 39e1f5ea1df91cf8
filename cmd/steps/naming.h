/* The naming step, with its flags and its messages, for every command that shows names. */
#pragma once

#include "cmd/cli/command.h"
#include "symbolize/symbolize.h"

/* --demangle, --force and --explain. */
extern const struct flag *const naming_flags[];

/*
 * Names the frames that have no name, and warns of files that are wrong, damaged or unverified.
 * Declare the result SCOPED(account_deinit). It must not outlive the profile.
 */
struct naming_account naming_run(const struct invocation *invocation, struct finder *finder,
                                 struct profile *profile);

/* Such as "97.2%". It never rounds up to 100%. */
struct percent_text {
    char text[8];
};
struct percent_text naming_share(const struct naming_account *account);

/*
 * Unless -q was given, lists the heaviest binaries that lack names, each with the reason and what
 * to do. It is meant to follow a summary line, and prints nothing if every frame has a name.
 */
void naming_tell_gaps(const struct invocation *invocation, const struct naming_account *account);

/*
 * All of the above for a command whose summary is about something else. Small gaps are listed only
 * under -v. `name` is the profile's, for the message.
 */
void naming_fill_in(const struct invocation *invocation, struct finder *finder,
                    struct profile *profile, const char *name);

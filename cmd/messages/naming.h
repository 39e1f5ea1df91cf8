/* Saying which frames have no name, and what would help. */
#pragma once

#include "cmd/cli/console.h"
#include "symbolize/account.h"

/* Warns of files that are wrong, damaged or unverified. `explains` lists every file tried. */
void naming_warn(struct console *console, struct finder *finder,
                 const struct naming_account *account, bool explains);

/* Such as "97.2%". It never rounds up to 100%. */
struct percent_text {
    char text[8];
};
struct percent_text naming_share(const struct naming_account *account);

/*
 * Unless -q was given, lists the heaviest binaries that lack names, each with the reason and what
 * to do. It is meant to follow a summary line, and prints nothing if every frame has a name.
 */
void naming_tell_gaps(struct console *console, const struct naming_account *account);

/* The largest share, in percent, of the samples or of the frames that one binary leaves unnamed. */
double naming_largest_gap(const struct naming_account *account);

/* What pack and record --pack say about the files that they have packed. */
#pragma once

#include "cmd/cli/console.h"
#include "symbolize/pack/destination.h"

/* Such as "packed 3 files (2.1 MiB) into store; 2 were there already". */
void packing_tell_tally(struct console *console, const char *verb, const char *preposition,
                        const char *place, const struct pack_tally *tally);

/* A line under that: what the binary at `path` can be named from, and what it lacks. */
void packing_tell_build(struct console *console, const char *path, const struct build_files *build);

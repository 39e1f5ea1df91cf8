/* The flags and the environment that say where binaries are. */
#pragma once

#include "cmd/cli/command.h"
#include "lib/finder/finder.h"

extern const struct flag flag_binary_path;

/* --binary-path and the flags that go with it. */
extern const struct flag *const search_flags[];

/* Appends the entries of --binary-path, and then of PPROF_BINARY_PATH. */
void search_read_path(const struct invocation *invocation, text_list *path);

enum search_reach {
    SEARCH_LOCAL,   /* Never fetches. */
    SEARCH_NETWORK, /* Fetches if DEBUGINFOD_URLS is set, unless --offline. */
};

/* Touches no file until it is first asked for one. */
MUST_CHECK struct error *search_open(const struct invocation *invocation, enum search_reach reach,
                                     struct finder **finder);

/* Fetching from the servers in DEBUGINFOD_URLS through libdebuginfod, with its cache. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/observer.h"

/* The two files that debuginfod's layout has for a build. */
#define SERVED_EXECUTABLE "executable"
#define SERVED_DEBUGINFO "debuginfo"

struct fetcher;

/* NULL unless DEBUGINFOD_URLS names a server. Loads and sends nothing yet. */
struct fetcher *fetcher_create(const struct observer *observer);
void fetcher_destroy(struct fetcher *fetcher);

/*
 * Gives the path of a file in the cache, which the caller verifies and frees; an error tells why
 * there is none. A server that fails costs one warning, and is not asked again; the others are.
 * `kind` is one of the two above, `key` is hex, and `label` names the binary in messages.
 */
MUST_CHECK struct error *fetcher_get(struct fetcher *fetcher, const char *key, const char *kind,
                                     const char *label, char **path);

/* What says that two files are one build. IDs are text, as they are in a profile. */
#pragma once

#include <stdbool.h>

/* The prefixes of the IDs that stand in for a missing GNU build ID. Both survive `strip`. */
#define FALLBACK_ID_GO "go:"     /* Then Go's own build ID. */
#define FALLBACK_ID_CODE "code:" /* Then a hash of the executable code, in hex. */

/*
 * Whether a recorded GNU build ID is a file's. Case does not matter. perf keeps 20 bytes, so the
 * recorded one may be padded with zeros to that, or cut to it.
 */
bool build_id_matches(const char *recorded, const char *actual);

/* Whether the text is hex, and of a length that a build ID can have. NULL is not. */
bool build_id_is_valid(const char *id);

/*
 * The hex name of a build in a store or on a server: its GNU build ID, or a hash of any other ID,
 * so that no ID can steer a path or a URL. The caller frees it.
 */
char *identity_key(const char *id);

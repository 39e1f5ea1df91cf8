/* URLs as text. */
#pragma once

#include <stdbool.h>

#include "lib/base/error.h"

/* Whether it starts with http:// or https:// and a host. */
bool url_is_http(const char *url);

/* Refuses an HTTP URL whose password has a character that would end the host. */
MUST_CHECK struct error *url_check_login(const char *url);

/* Adds to the path, before any query. The caller frees it. */
char *url_join(const char *base, const char *path);

/* What comes before the path. The caller frees it. */
char *url_root(const char *url);

/* The folder above, with a final slash and any query. NULL at the root. The caller frees it. */
char *url_parent(const char *url);

/* Percent-encodes all but letters, digits and -._~. The caller frees it. */
char *url_encode(const char *text);

/* A copy that has lost its query if that repeats the other URL's. The caller frees it. */
char *url_without_query_of(const char *url, const char *other);

/* A copy without user names, passwords and queries, in any number of URLs. The caller frees it. */
char *url_without_secrets(const char *text);

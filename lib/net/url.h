/* URLs as text. */
#pragma once

#include <stdbool.h>

/* Whether it starts with http:// or https:// and a host. */
bool url_is_http(const char *url);

/* Adds to the path, before any query. The caller frees it. */
char *url_join(const char *base, const char *path);

/* A copy without user names, passwords and queries, in any number of URLs. The caller frees it. */
char *url_without_secrets(const char *text);

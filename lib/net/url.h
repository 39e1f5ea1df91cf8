/* URLs in messages. */
#pragma once

/* A copy without user names, passwords and queries, in any number of URLs. The caller frees it. */
char *url_without_secrets(const char *text);

/* Keeps credentials out of messages, since a server may repeat a request in its answer. */
#pragma once

#include "lib/base/text.h"

/* Notes a credential, which may be NULL. In one such as "Bearer KEY", the key alone counts too. */
void secrets_add(text_list *secrets, const char *secret);

/* Notes a URL's password and the values in its query, both as written and decoded. */
void secrets_add_from_url(text_list *secrets, const char *url);

/* The start of the text as one printable line, with *** for each secret. The caller frees it. */
char *secrets_quote(const text_list *secrets, const char *text, size_t length);

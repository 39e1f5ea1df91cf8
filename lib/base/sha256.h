/* SHA-256, for the protocols that ask for it. */
#pragma once

#include "lib/base/cursor.h"

/* Of the pieces one after another, in lower-case hex. The caller frees it. */
char *sha256_hex_of(const struct cursor *pieces, size_t count);

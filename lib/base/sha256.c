#include "lib/base/sha256.h"

#include <nettle/sha2.h>
#include <nettle/version.h>

#include "lib/base/text.h"

char *sha256_hex_of(const struct cursor *pieces, size_t count)
{
    struct sha256_ctx context;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_init(&context);
    for (size_t i = 0; i < count; i++)
        if (pieces[i].left)
            sha256_update(&context, pieces[i].left, pieces[i].next);
#if NETTLE_VERSION_MAJOR >= 4
    sha256_digest(&context, digest);
#else
    sha256_digest(&context, sizeof digest, digest);
#endif
    return text_hex(digest, sizeof digest);
}

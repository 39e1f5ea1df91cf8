#include "lib/base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    return hash_pair(size ? XXH3_64bits(bytes, size) : 0, seed);
}

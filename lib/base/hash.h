/* Hashes for in-memory tables. They differ between hosts, so no output may depend on them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t hash_bytes(const void *bytes, size_t size, uint64_t seed);

static inline uint32_t hash_pair(uint64_t first, uint64_t second)
{
    uint64_t mixed = (first ^ (second * 0xc2b2ae3d27d4eb4fULL)) * 0x9e3779b97f4a7c15ULL;
    mixed ^= mixed >> 32;
    return (uint32_t)((mixed * 0xd6e8feb86659fd93ULL) >> 32);
}

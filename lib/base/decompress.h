/* gzip, zstd and xz behind one streaming interface. Streams may follow one another. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_XZ,
};

/* Tells from the first bytes. */
enum compression compression_of(struct cursor start);

struct decompressor;

struct decompressor *decompressor_create(enum compression compression);

/*
 * Consumes some of `packed`, and makes up to `size` bytes. With input left, or output pending from
 * earlier input, every call makes progress. Damage, and growth past LIMIT_COMPRESSION_RATIO, are
 * errors.
 */
MUST_CHECK struct error *decompressor_run(struct decompressor *decompressor, struct cursor *packed,
                                          uint8_t *bytes, size_t size, size_t *made);

/* Whether the input may end here. */
bool decompressor_is_between_streams(const struct decompressor *decompressor);

void decompressor_destroy(struct decompressor *decompressor);
DEFINE_AUTO(struct decompressor *, decompressor_destroy)

#include "lib/base/decompress.h"

#include <lzma.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "lib/base/limits.h"

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
/* Growth is not judged on less than this, since a run of zeros can start an honest file. */
#define FREE_GROWTH_BYTES (64 * MIB)

struct decompressor {
    enum compression compression;
    z_stream gzip;
    ZSTD_DStream *zstd;
    lzma_stream xz;
    bool between_streams;
    uint64_t total_in, total_out;
};

/* What one call into a library did. */
struct step {
    size_t used, made;
    bool ended;
    const char *damage;
};

static bool starts_with(struct cursor start, const char *magic, size_t size)
{
    const uint8_t *bytes = cursor_bytes(&start, size);
    return bytes && memcmp(bytes, magic, size) == 0;
}

enum compression compression_of(struct cursor start)
{
    if (starts_with(start, "\x1f\x8b\x08", 3))
        return COMPRESSION_GZIP;
    /* The second is a skippable frame, which pzstd starts with. */
    if (starts_with(start, "\x28\xb5\x2f\xfd", 4) || starts_with(start, "\x50\x2a\x4d\x18", 4))
        return COMPRESSION_ZSTD;
    return starts_with(start, "\3757zXZ", 6) ? COMPRESSION_XZ : COMPRESSION_NONE;
}

static void start_stream(struct decompressor *decompressor)
{
    if (decompressor->compression == COMPRESSION_GZIP)
        inflateReset(&decompressor->gzip);
    else if (decompressor->compression == COMPRESSION_XZ &&
             lzma_stream_decoder(&decompressor->xz, LIMIT_DECOMPRESSOR_BYTES, 0) != LZMA_OK)
        out_of_memory();
    decompressor->between_streams = false;
}

struct decompressor *decompressor_create(enum compression compression)
{
    struct decompressor *decompressor = NEW(struct decompressor);
    decompressor->compression = compression;
    decompressor->between_streams = true;
    if (compression == COMPRESSION_GZIP &&
        inflateInit2(&decompressor->gzip, GZIP_WINDOW_BITS) != Z_OK)
        out_of_memory();
    if (compression == COMPRESSION_ZSTD) {
        decompressor->zstd = ZSTD_createDStream();
        if (!decompressor->zstd)
            out_of_memory();
    }
    return decompressor;
}

static struct step step_gzip(z_stream *stream, struct cursor packed, uint8_t *bytes, size_t size)
{
    stream->next_in = packed.next;
    stream->avail_in = (uInt)MIN_OF(packed.left, INT32_MAX);
    stream->next_out = bytes;
    stream->avail_out = (uInt)MIN_OF(size, INT32_MAX);
    const uInt offered = stream->avail_in;
    const int status = inflate(stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR)
        out_of_memory();
    const bool is_sound = status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
    return (struct step){offered - stream->avail_in, (size_t)(stream->next_out - bytes),
                         status == Z_STREAM_END, is_sound ? NULL : "gzip"};
}

static struct step step_zstd(ZSTD_DStream *stream, struct cursor packed, void *bytes, size_t size)
{
    ZSTD_inBuffer in = {packed.next, packed.left, 0};
    ZSTD_outBuffer out = {bytes, size, 0};
    const size_t status = ZSTD_decompressStream(stream, &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        out_of_memory();
    return (struct step){in.pos, out.pos, status == 0, ZSTD_isError(status) ? "zstd" : NULL};
}

static struct step step_xz(lzma_stream *stream, struct cursor packed, uint8_t *bytes, size_t size)
{
    stream->next_in = packed.next;
    stream->avail_in = packed.left;
    stream->next_out = bytes;
    stream->avail_out = size;
    const lzma_ret status = lzma_code(stream, LZMA_RUN);
    if (status == LZMA_MEM_ERROR)
        out_of_memory();
    const bool is_sound =
        status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR;
    return (struct step){packed.left - stream->avail_in, size - stream->avail_out,
                         status == LZMA_STREAM_END, is_sound ? NULL : "xz"};
}

static struct step take_step(struct decompressor *decompressor, struct cursor packed,
                             uint8_t *bytes, size_t size)
{
    if (decompressor->compression == COMPRESSION_GZIP)
        return step_gzip(&decompressor->gzip, packed, bytes, size);
    if (decompressor->compression == COMPRESSION_ZSTD)
        return step_zstd(decompressor->zstd, packed, bytes, size);
    return step_xz(&decompressor->xz, packed, bytes, size);
}

struct error *decompressor_run(struct decompressor *decompressor, struct cursor *packed,
                               uint8_t *bytes, size_t size, size_t *made)
{
    *made = 0;
    if (decompressor->between_streams) {
        /* Tapes and block devices pad a file with zeros, which start no stream. */
        while (packed->left && packed->next[0] == 0)
            cursor_skip(packed, 1);
        if (!packed->left)
            return NULL;
        start_stream(decompressor);
    }
    const struct step step = take_step(decompressor, *packed, bytes, size);
    if (step.damage)
        return error_new(ERROR_INPUT, "its %s data is damaged", step.damage);
    cursor_skip(packed, step.used);
    *made = step.made;
    decompressor->between_streams = step.ended;
    decompressor->total_in += step.used;
    decompressor->total_out += step.made;
    if (decompressor->total_out > FREE_GROWTH_BYTES &&
        decompressor->total_out / LIMIT_COMPRESSION_RATIO > decompressor->total_in)
        return error_new(ERROR_LIMIT, "it grows over %d times when decompressed",
                         LIMIT_COMPRESSION_RATIO);
    return NULL;
}

bool decompressor_is_between_streams(const struct decompressor *decompressor)
{
    return decompressor->between_streams;
}

void decompressor_destroy(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    if (decompressor->compression == COMPRESSION_GZIP)
        inflateEnd(&decompressor->gzip);
    ZSTD_freeDStream(decompressor->zstd);
    lzma_end(&decompressor->xz);
    free(decompressor);
}

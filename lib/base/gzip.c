#include "lib/base/gzip.h"

#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#define LEVEL 1
#define MEMORY_LEVEL 8
#define FLUSH_MARKER_BYTES 16

struct gzip_piece gzip_piece_create(const void *bytes, size_t size)
{
    struct gzip_piece piece = {.plain_size = size, .checksum = libdeflate_crc32(0, bytes, size)};
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)size};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
        out_of_memory();
    vec_reserve(&piece.deflated, deflateBound(&stream, size) + FLUSH_MARKER_BYTES);
    stream.next_out = piece.deflated.items;
    stream.avail_out = (uInt)piece.deflated.capacity;
    /* A sync flush ends on a byte and marks no block as the last, so another piece can follow. */
    deflate(&stream, Z_SYNC_FLUSH);
    piece.deflated.count = stream.total_out;
    deflateEnd(&stream);
    /* Many pieces wait for their turn, and each had room for the worst case. */
    piece.deflated.capacity = piece.deflated.count;
    piece.deflated.items = xreallocarray(piece.deflated.items, piece.deflated.capacity, 1);
    return piece;
}

struct gzip_writer gzip_begin(struct output *output)
{
    /* Deflate, with no name or time, so that equal input gives equal bytes. */
    static const uint8_t header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 0xff};
    output_write(output, header, sizeof header);
    return (struct gzip_writer){.output = output};
}

void gzip_append(struct gzip_writer *writer, struct gzip_piece *piece)
{
    output_write(writer->output, piece->deflated.items, piece->deflated.count);
    writer->checksum =
        (uint32_t)crc32_combine(writer->checksum, piece->checksum, (z_off_t)piece->plain_size);
    writer->plain_size += (uint32_t)piece->plain_size;
    vec_free(&piece->deflated);
}

static void put_little_endian(struct output *output, uint32_t value)
{
    const uint8_t bytes[] = {(uint8_t)value, (uint8_t)(value >> 8), (uint8_t)(value >> 16),
                             (uint8_t)(value >> 24)};
    output_write(output, bytes, sizeof bytes);
}

void gzip_end(struct gzip_writer *writer)
{
    static const uint8_t empty_last_block[] = {0x03, 0x00};
    output_write(writer->output, empty_last_block, sizeof empty_last_block);
    put_little_endian(writer->output, writer->checksum);
    put_little_endian(writer->output, writer->plain_size);
}

/* One gzip member, made of pieces that threads can compress independently. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/output.h"

struct gzip_piece {
    byte_buffer deflated;
    size_t plain_size;
    uint32_t checksum;
};

struct gzip_writer {
    struct output *output;
    uint32_t checksum;
    uint32_t plain_size; /* Modulo 2^32, as the format has it. */
};

/* `size` is below 2 GiB. */
struct gzip_piece gzip_piece_create(const void *bytes, size_t size);

struct gzip_writer gzip_begin(struct output *output);

/* Writes the piece and frees it. */
void gzip_append(struct gzip_writer *writer, struct gzip_piece *piece);
void gzip_end(struct gzip_writer *writer);

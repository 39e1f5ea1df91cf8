/* The inside of a stream of gzip, zstd or xz. */
#pragma once

#include "lib/archive/stream.h"
#include "lib/base/decompress.h"

struct stream_decompression {
    struct archive_stream *input;
    enum compression compression;
    struct decompressor *decompressor;
};

/*
 * Both the input and `decompression` must outlast the result. It ends where the input goes on with
 * something else, as an initramfs may.
 */
struct archive_stream stream_decompression_start(struct stream_decompression *decompression,
                                                 struct archive_stream *input);
void stream_decompression_deinit(struct stream_decompression *decompression);

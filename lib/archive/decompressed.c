#include "lib/archive/decompressed.h"

#define LONGEST_SIGNATURE 8

static enum compression next_compression(struct archive_stream *input)
{
    archive_stream_skip_zeros(input);
    return compression_of(archive_stream_peek(input, LONGEST_SIGNATURE));
}

static size_t produce(struct archive_stream *stream, uint8_t *bytes, size_t size)
{
    const struct stream_decompression *decompression = stream->origin;
    struct decompressor *decompressor = decompression->decompressor;
    struct archive_stream *input = decompression->input;
    size_t made = 0;
    while (!made && !stream->failure) {
        if (decompressor_is_between_streams(decompressor) &&
            next_compression(input) != decompression->compression)
            break;
        struct cursor packed = archive_stream_peek(input, 1);
        const size_t offered = packed.left;
        stream->failure = error_prefix(decompressor_run(decompressor, &packed, bytes, size, &made),
                                       "%s", stream->name);
        stream->is_corrupt = stream->failure && stream->failure->kind == ERROR_INPUT;
        archive_stream_consume(input, offered - packed.left);
        if (!offered && !made && !stream->failure && !decompressor_is_between_streams(decompressor))
            stream->failure = error_new(ERROR_INPUT, "%s is cut short", stream->name);
    }
    return made;
}

struct archive_stream stream_decompression_start(struct stream_decompression *decompression,
                                                 struct archive_stream *input)
{
    const enum compression compression = next_compression(input);
    *decompression =
        (struct stream_decompression){input, compression, decompressor_create(compression)};
    return (struct archive_stream){input->name, input->meter, produce, decompression};
}

void stream_decompression_deinit(struct stream_decompression *decompression)
{
    decompressor_destroy(decompression->decompressor);
}

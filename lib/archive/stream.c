#include "lib/archive/stream.h"

#include <errno.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

#define BUFFER_BYTES (120 * KIB)

bool archive_meter_charge(struct archive_meter *meter, uint64_t bytes)
{
    if (!meter->failure && bytes > meter->limit - meter->bytes)
        meter->failure =
            error_new(ERROR_LIMIT, "%s unpacks to over %s; unpack it by hand if that is right",
                      meter->path, text_size(meter->limit).text);
    if (meter->failure)
        return false;
    meter->bytes += bytes;
    observer_progress(meter->observer, "unpacking", meter->bytes, 0);
    return true;
}

static size_t produce_from_file(struct archive_stream *stream, uint8_t *bytes, size_t size)
{
    const struct file_window *window = &stream->window;
    const uint64_t position = stream->position + (stream->end - stream->start);
    size_t got = 0;
    const int code = file_read_at(window->fd, window->offset + position, bytes,
                                  (size_t)MIN_OF(size, window->size - position), &got);
    if (code)
        stream->failure = error_system(code, "cannot read %s", stream->name);
    return got;
}

struct archive_stream archive_stream_of_file(const char *name, struct archive_meter *meter,
                                             struct file_window window)
{
    return (struct archive_stream){name, meter, produce_from_file, .can_seek = true,
                                   .window = window};
}

void archive_stream_deinit(struct archive_stream *stream)
{
    error_destroy(stream->failure);
    free(stream->buffer);
}

static void fill(struct archive_stream *stream, size_t least)
{
    if (!stream->buffer)
        stream->buffer = xmalloc(BUFFER_BYTES);
    memmove(stream->buffer, stream->buffer + stream->start, stream->end - stream->start);
    stream->end -= stream->start;
    stream->start = 0;
    /* Most files are dropped after a look at their start, so no more than that is unpacked. */
    const size_t wanted = !stream->position && least > 1 ? least : BUFFER_BYTES;
    while (stream->end < least && !stream->has_ended) {
        const size_t got =
            archive_stream_has_failed(stream)
                ? 0
                : stream->produce(stream, stream->buffer + stream->end, wanted - stream->end);
        stream->end += got;
        stream->has_ended = !archive_meter_charge(stream->meter, got) || !got;
    }
}

struct cursor archive_stream_peek(struct archive_stream *stream, size_t least)
{
    if (stream->end - stream->start < least)
        fill(stream, least);
    return cursor_over(stream->buffer + stream->start, stream->end - stream->start, false);
}

void archive_stream_consume(struct archive_stream *stream, size_t size)
{
    stream->start += size;
    stream->position += size;
}

struct cursor archive_stream_next(struct archive_stream *stream)
{
    const struct cursor block = archive_stream_peek(stream, 1);
    archive_stream_consume(stream, block.left);
    return block;
}

void archive_stream_skip_zeros(struct archive_stream *stream)
{
    for (;;) {
        const struct cursor block = archive_stream_peek(stream, 1);
        size_t zeros = 0;
        while (zeros < block.left && !block.next[zeros])
            zeros++;
        archive_stream_consume(stream, zeros);
        if (!zeros || zeros < block.left)
            return;
    }
}

void archive_stream_seek(struct archive_stream *stream, uint64_t position)
{
    position = MIN_OF(position, stream->window.size);
    const uint64_t first_held = stream->position - stream->start;
    if (position >= first_held && position - first_held <= stream->end)
        stream->start = (size_t)(position - first_held);
    else
        stream->start = stream->end = 0;
    stream->position = position;
    stream->has_ended = false;
}

bool archive_stream_has_failed(const struct archive_stream *stream)
{
    return stream->failure || stream->meter->failure;
}

struct error *archive_stream_copy(struct archive_stream *stream, int fd, uint64_t *end,
                                  uint64_t limit)
{
    int code = lseek(fd, (off_t)*end, SEEK_SET) < 0 ? errno : 0;
    while (!code && *end <= limit) {
        const struct cursor block = archive_stream_next(stream);
        if (!block.left)
            break;
        code = file_write(fd, block.next, block.left);
        *end += block.left;
    }
    return code ? error_system(code, "cannot unpack %s under TMPDIR", stream->meter->path) : NULL;
}

#include "lib/perfdata/stream.h"

#include "lib/base/decompress.h"
#include "lib/base/file.h"

#define RECORDS_AHEAD ((size_t)3)

/* Cuts bytes that arrive in pieces into records. */
struct framer {
    struct input_chunk *chunk;
    struct cursor unread;
    uint64_t to_skip; /* What trails the last record without being counted in its size. */
};

struct record_stream {
    struct stream_origin origin;
    struct chunk_pool *pool;
    enum stream_state state;
    uint64_t read_position;
    struct framer outer;

    /* All the compressed records together are one zstd stream, which holds more records. */
    struct decompressor *decompressor;
    struct cursor compressed;
    bool may_inflate_more;
    struct framer inner;
};

struct record_stream *stream_create(struct stream_origin origin, struct chunk_pool *pool)
{
    struct record_stream *stream = NEW(struct record_stream);
    stream->origin = origin;
    stream->pool = pool;
    stream->read_position = origin.start;
    stream->outer.unread.big_endian = stream->inner.unread.big_endian = origin.big_endian;
    return stream;
}

/* Returns where more bytes can go, right after the unread ones. */
static uint8_t *framer_make_room(struct framer *framer, struct chunk_pool *pool, size_t *room)
{
    const struct input_chunk *chunk = framer->chunk;
    size_t used = chunk && chunk->bytes == chunk->storage
                      ? (size_t)(framer->unread.next - chunk->bytes) + framer->unread.left
                      : CHUNK_SIZE;
    if (CHUNK_SIZE - used < RECORD_LARGEST_SIZE) {
        struct input_chunk *fresh = chunk_create(pool);
        used = framer->unread.left;
        if (used)
            memcpy(fresh->bytes, framer->unread.next, used);
        chunk_release(framer->chunk);
        framer->chunk = fresh;
        framer->unread.next = fresh->bytes;
    }
    *room = CHUNK_SIZE - used;
    return framer->chunk->bytes + used;
}

static uint64_t trailing_size(const struct perf_record *record)
{
    struct cursor body = record->body;
    if (record->type == RECORD_AUXTRACE)
        return cursor_u64(&body);
    if (record->type != RECORD_HEADER_TRACING_DATA)
        return 0;
    /* perf's record has only padding after the size. Older simpleperf's has the data itself. */
    const uint32_t size = cursor_u32(&body);
    return body.left > sizeof(uint32_t) && size <= body.left ? 0 : size;
}

/* False if the next record has not all arrived, or is damaged. */
static bool framer_next(struct framer *framer, struct perf_record *record, enum stream_state *state)
{
    if (framer->to_skip) {
        const uint64_t skipped = MIN_OF(framer->to_skip, framer->unread.left);
        cursor_skip(&framer->unread, skipped);
        framer->to_skip -= skipped;
    }
    if (framer->unread.left < RECORD_HEADER_SIZE)
        return false;
    struct cursor ahead = framer->unread;
    record->type = cursor_u32(&ahead);
    record->misc = cursor_u16(&ahead);
    const uint16_t size = cursor_u16(&ahead);
    if (size < RECORD_HEADER_SIZE)
        *state = STREAM_DAMAGED;
    if (size < RECORD_HEADER_SIZE || size > framer->unread.left)
        return false;
    record->body = cursor_take(&ahead, size - RECORD_HEADER_SIZE);
    framer->unread = ahead;
    /* Neighbours tend to be of one size, and a mapped file is cold. */
    if (ahead.left > RECORDS_AHEAD * size)
        __builtin_prefetch(ahead.next + RECORDS_AHEAD * size);
    framer->to_skip = trailing_size(record);
    return true;
}

static bool framer_is_between_records(const struct framer *framer)
{
    return !framer->unread.left && !framer->to_skip;
}

static struct error *read_origin(struct record_stream *stream, uint8_t *bytes, size_t size,
                                 size_t *got)
{
    const struct stream_origin *origin = &stream->origin;
    if (origin->source)
        return source_read(origin->source, bytes, size, got);
    const uint64_t left = origin->end - stream->read_position;
    const int code =
        file_read_at(origin->fd, stream->read_position, bytes, (size_t)MIN_OF(size, left), got);
    return code ? error_system(code, "a read failed") : NULL;
}

/* The new window starts early enough to hold the record that the last one ended in. */
static bool map_more(struct record_stream *stream)
{
    const struct stream_origin *origin = &stream->origin;
    if (origin->source || origin->end - stream->read_position < CHUNK_SIZE)
        return false;
    struct framer *framer = &stream->outer;
    const uint64_t position = stream_position(stream), start = position - position % CHUNK_SIZE;
    const uint64_t end = MIN_OF(origin->end, start + MAPPED_CHUNK_SIZE);
    struct input_chunk *window = chunk_map(stream->pool, origin->fd, start, (size_t)(end - start));
    if (!window)
        return false;
    chunk_release(framer->chunk);
    framer->chunk = window;
    framer->unread =
        cursor_at(cursor_over(window->bytes, window->size, origin->big_endian), position - start);
    stream->read_position = end;
    return true;
}

static struct error *read_more(struct record_stream *stream)
{
    if (map_more(stream))
        return NULL;
    size_t room, got;
    uint8_t *bytes = framer_make_room(&stream->outer, stream->pool, &room);
    TRY(read_origin(stream, bytes, room, &got));
    stream->outer.unread.left += got;
    stream->read_position += got;
    if (got)
        return NULL;
    const struct stream_origin *origin = &stream->origin;
    const bool is_all_read =
        origin->source ? !source_was_cut(origin->source) : stream->read_position == origin->end;
    stream->state = is_all_read && framer_is_between_records(&stream->outer) &&
                            framer_is_between_records(&stream->inner)
                        ? STREAM_ENDED
                        : STREAM_CUT;
    return NULL;
}

static struct error *inflate_more(struct record_stream *stream)
{
    size_t room, made;
    uint8_t *bytes = framer_make_room(&stream->inner, stream->pool, &room);
    AUTO(error_destroy)
    struct error *error =
        decompressor_run(stream->decompressor, &stream->compressed, bytes, room, &made);
    if (error && error->kind == ERROR_LIMIT)
        return TAKE(error);
    if (error)
        stream->state = STREAM_DAMAGED;
    stream->inner.unread.left += made;
    stream->may_inflate_more = made || stream->compressed.left;
    return NULL;
}

static void start_inflating(struct record_stream *stream, const struct perf_record *record)
{
    if (!stream->decompressor)
        stream->decompressor = decompressor_create(COMPRESSION_ZSTD);
    stream->compressed = record->body;
    if (record->type == RECORD_COMPRESSED2) {
        struct cursor padded = record->body;
        const uint64_t size = cursor_u64(&padded);
        stream->compressed = cursor_take(&padded, size);
    }
    if (stream->compressed.overrun)
        stream->state = STREAM_DAMAGED;
    stream->may_inflate_more = true;
}

struct error *stream_next(struct record_stream *stream, struct perf_record *record,
                          struct input_chunk **chunk)
{
    *chunk = NULL;
    while (stream->state == STREAM_OPEN && !*chunk) {
        if (stream->decompressor && framer_next(&stream->inner, record, &stream->state))
            *chunk = stream->inner.chunk;
        else if (stream->state != STREAM_OPEN)
            break;
        else if (stream->may_inflate_more)
            TRY(inflate_more(stream));
        else if (!framer_next(&stream->outer, record, &stream->state))
            TRY(stream->state == STREAM_OPEN ? read_more(stream) : NULL);
        else if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2)
            start_inflating(stream, record);
        else
            *chunk = stream->outer.chunk;
    }
    return NULL;
}

enum stream_state stream_state(const struct record_stream *stream)
{
    return stream->state;
}

uint64_t stream_position(const struct record_stream *stream)
{
    return stream->read_position - stream->outer.unread.left;
}

void stream_destroy(struct record_stream *stream)
{
    if (!stream)
        return;
    chunk_release(stream->outer.chunk);
    chunk_release(stream->inner.chunk);
    decompressor_destroy(stream->decompressor);
    free(stream);
}

#include "record/file/writer.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/perfdata/emit.h"
#include "record/signals.h"

#define FEATURE_WORDS (PERFDATA_FEATURE_BITS / 64)
/* An offset and a size. */
#define SECTION_BYTES (2 * sizeof(uint64_t))
/* How long a stream's reader may take nothing, once the recorder has been asked to stop. */
#define STALL_MILLIS 1000
#define EVENT_UPDATE_NAME 2

struct error *writer_init(struct recording_writer *writer, const char *path)
{
    *writer = (struct recording_writer){0};
    worker_init(&writer->syncer);
    return destination_open(&writer->destination, path);
}

void writer_deinit(struct recording_writer *writer)
{
    worker_finish(&writer->syncer);
    destination_deinit(&writer->destination);
    ZSTD_freeCCtx(writer->compressor);
    vec_free(&writer->records);
    vec_free(&writer->description.events);
    vec_free(&writer->description.binaries);
}

static struct error *failure(const struct recording_writer *writer, int code)
{
    return error_system(code, "cannot write %s", writer->destination.name);
}

/* Signals are blocked, so nothing would end a write that waited for the reader. */
static struct error *append_to_stream(struct recording_writer *writer, const byte_buffer *bytes)
{
    struct pollfd stream = {writer->destination.fd, POLLOUT};
    for (size_t done = 0; done < bytes->count; done += PIPE_BUF) {
        while (poll(&stream, 1, STALL_MILLIS) == 0)
            if (signals_ask_to_stop())
                return error_new(ERROR_SYSTEM, "cannot write %s: its reader has stopped",
                                 writer->destination.name);
        const size_t size = MIN_OF(bytes->count - done, PIPE_BUF);
        const int code = file_write(stream.fd, bytes->items + done, size);
        if (code)
            return failure(writer, code);
        writer->size += size;
    }
    return NULL;
}

static struct error *append(struct recording_writer *writer, const byte_buffer *bytes)
{
    if (writer->destination.is_stream)
        return append_to_stream(writer, bytes);
    TRY(destination_check_size(&writer->destination, writer->size));
    const int code = file_write(writer->destination.fd, bytes->items, bytes->count);
    if (code)
        return failure(writer, code);
    writer->size += bytes->count;
    return NULL;
}

/* Between the header and the data come the events' IDs, and then the events. */
static uint64_t id_bytes(const struct recording_description *description)
{
    return description->events.items[0].id ? description->events.count * sizeof(uint64_t) : 0;
}

static void emit_file_header(byte_buffer *out, const struct recording_writer *writer,
                             uint64_t data_end, uint64_t features)
{
    const struct recording_description *description = &writer->description;
    const uint64_t event_bytes = description->events.items[0].attributes.size + SECTION_BYTES;
    const uint64_t events_offset = PERFDATA_FILE_HEADER_SIZE + id_bytes(description);
    const uint64_t data_offset = events_offset + description->events.count * event_bytes;
    emit_u64(out, PERFDATA_MAGIC);
    emit_u64(out, PERFDATA_FILE_HEADER_SIZE);
    emit_u64(out, event_bytes);
    emit_u64(out, events_offset);
    emit_u64(out, data_offset - events_offset);
    emit_u64(out, data_offset);
    emit_u64(out, MAX_OF(data_end, data_offset) - data_offset);
    emit_zeros(out, SECTION_BYTES); /* The obsolete event types. */
    emit_u64(out, features);
    emit_zeros(out, (FEATURE_WORDS - 1) * sizeof features);
}

static struct error *rewrite_header(struct recording_writer *writer, uint64_t data_end,
                                    uint64_t features)
{
    AUTO_VEC byte_buffer header = {0};
    emit_file_header(&header, writer, data_end, features);
    if (pwrite(writer->destination.fd, header.items, header.count, 0) != (ssize_t)header.count)
        return failure(writer, errno);
    return NULL;
}

static void emit_feature_record(byte_buffer *out, enum perf_feature feature,
                                const struct recording_description *description)
{
    const size_t begin = emit_begin(out, RECORD_HEADER_FEATURE, 0);
    emit_u64(out, feature);
    const size_t empty = out->count;
    feature_emit(out, feature, description);
    if (out->count == empty)
        out->count = begin;
    else
        emit_end(out, begin);
}

/* A killed recording has no feature to name them. */
static void emit_event_names(byte_buffer *out, const struct recording_description *description)
{
    vec_each (event, &description->events) {
        if (!event->id)
            continue;
        const size_t begin = emit_begin(out, RECORD_EVENT_UPDATE, 0);
        emit_u64(out, EVENT_UPDATE_NAME);
        emit_u64(out, event->id);
        buffer_append(out, event->name, strlen(event->name) + 1);
        emit_end(out, begin);
    }
}

static void emit_stream_start(byte_buffer *out, const struct recording_description *description)
{
    emit_u64(out, PERFDATA_MAGIC);
    emit_u64(out, PERFDATA_PIPE_HEADER_SIZE);
    vec_each (event, &description->events) {
        const size_t begin = emit_begin(out, RECORD_HEADER_ATTR, 0);
        buffer_append(out, &event->attributes, event->attributes.size);
        if (event->id)
            emit_u64(out, event->id);
        emit_end(out, begin);
    }
    for (enum perf_feature feature = FEATURE_HOSTNAME; feature <= FEATURE_CLOCK_DATA; feature++)
        emit_feature_record(out, feature, description);
}

static void emit_file_start(byte_buffer *out, const struct recording_writer *writer)
{
    const struct recording_description *description = &writer->description;
    emit_file_header(out, writer, 0, 0);
    vec_each (event, &description->events)
        if (event->id)
            emit_u64(out, event->id);
    vec_each (event, &description->events) {
        const size_t position = (size_t)(event - description->events.items);
        buffer_append(out, &event->attributes, event->attributes.size);
        emit_u64(out, event->id ? PERFDATA_FILE_HEADER_SIZE + position * sizeof event->id : 0);
        emit_u64(out, event->id ? sizeof event->id : 0);
    }
    /* Without this one, perf could not read a compressed recording that was killed. */
    emit_feature_record(out, FEATURE_COMPRESSED, description);
}

struct error *writer_begin(struct recording_writer *writer)
{
    if (writer->description.is_compressed) {
        writer->compressor = ZSTD_createCCtx();
        if (!writer->compressor)
            out_of_memory();
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    }
    AUTO_VEC byte_buffer start = {0};
    if (writer->destination.is_stream)
        emit_stream_start(&start, &writer->description);
    else
        emit_file_start(&start, writer);
    emit_event_names(&start, &writer->description);
    return append(writer, &start);
}

/* As in perf, all records belong to one zstd stream that never ends, and they are not padded. */
static void emit_compressed(byte_buffer *out, ZSTD_CCtx *compressor, struct cursor plain)
{
    vec_reserve(out, RECORD_LARGEST_SIZE);
    uint8_t *record = out->items + out->count;
    ZSTD_inBuffer input = {plain.next, plain.left, 0};
    ZSTD_outBuffer output = {record, RECORD_LARGEST_SIZE, sizeof(struct perf_event_header)};
    /* The room is ample, so only an allocation can fail. */
    if (ZSTD_compressStream2(compressor, &output, &input, ZSTD_e_flush) != 0)
        out_of_memory();
    const struct perf_event_header header = {RECORD_COMPRESSED, 0, (uint16_t)output.pos};
    memcpy(record, &header, sizeof header);
    out->count += output.pos;
}

static void compress_records(struct recording_writer *writer)
{
    AUTO_VEC byte_buffer packed = {0};
    struct cursor plain = cursor_over(writer->records.items, writer->records.count, false);
    while (plain.left)
        emit_compressed(&packed, writer->compressor,
                        cursor_take(&plain, MIN_OF(plain.left, COMPRESSED_PIECE_BYTES)));
    writer->records.count = 0;
    buffer_append(&writer->records, packed.items, packed.count);
}

static void add_event_ids(byte_buffer *records)
{
    AUTO_VEC byte_buffer plain = {0};
    vec_move(&plain, records);
    emit_with_event_ids(records, cursor_over(plain.items, plain.count, HOST_IS_BIG_ENDIAN));
}

struct error *writer_flush(struct recording_writer *writer)
{
    byte_buffer *records = &writer->records;
    if (!records->count)
        return NULL;
    if (writer->description.events.count > 1)
        add_event_ids(records);
    if (writer->compressor)
        compress_records(writer);
    emit_end(records, emit_begin(records, RECORD_FINISHED_ROUND, 0));
    struct error *error = append(writer, records);
    records->count = 0;
    return error || writer->destination.is_stream ? error : rewrite_header(writer, writer->size, 0);
}

static void sync_now(void *argument)
{
    struct recording_writer *writer = argument;
    /* Linux reports a failure once to each descriptor, so writer_finish would not see it again. */
    if (fdatasync(writer->destination.fd) != 0 && errno != EINVAL)
        writer->sync_failure = errno;
    if (!writer->has_synced_name)
        destination_sync_name(&writer->destination);
    writer->has_synced_name = true;
    writer->is_syncing = false;
}

void writer_sync(struct recording_writer *writer)
{
    if (!writer->destination.is_stream && !atomic_exchange(&writer->is_syncing, true))
        worker_add(&writer->syncer, (struct worker_job){sync_now, writer});
}

static struct error *append_features(struct recording_writer *writer)
{
    AUTO_VEC byte_buffer contents = {0}, table = {0};
    AUTO_VEC VEC(size_t) ends = {0};
    uint64_t present = 0;
    for (enum perf_feature feature = FEATURE_BUILD_ID; feature <= FEATURE_CLOCK_DATA; feature++) {
        const size_t before = contents.count;
        feature_emit(&contents, feature, &writer->description);
        if (contents.count > before) {
            present |= UINT64_C(1) << feature;
            vec_push(&ends, contents.count);
        }
    }
    const uint64_t data_end = writer->size;
    size_t start = 0;
    vec_each (end, &ends) {
        emit_u64(&table, data_end + ends.count * SECTION_BYTES + start);
        emit_u64(&table, *end - start);
        start = *end;
    }
    buffer_append(&table, contents.items, contents.count);
    struct error *error = append(writer, &table);
    /* A part of them would be read as records. */
    if (error && ftruncate(writer->destination.fd, (off_t)data_end) == 0)
        writer->size = data_end;
    return error ? error : rewrite_header(writer, data_end, present);
}

struct error *writer_finish(struct recording_writer *writer)
{
    TRY(writer_flush(writer));
    if (writer->destination.is_stream)
        return NULL;
    TRY(append_features(writer));
    worker_finish(&writer->syncer);
    sync_now(writer);
    return writer->sync_failure ? failure(writer, writer->sync_failure) : NULL;
}

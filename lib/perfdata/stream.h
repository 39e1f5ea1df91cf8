/* The records of one file or pipe, in the order written: decompressed, and without AUX data. */
#pragma once

#include "lib/base/source.h"
#include "lib/perfdata/chunk.h"
#include "lib/perfdata/record.h"

/* A range of a file or, if `source` is set, the rest of that. The stream owns neither. */
struct stream_origin {
    struct source *source;
    int fd;
    uint64_t start, end;
    bool big_endian;
};

enum stream_state {
    STREAM_OPEN,
    STREAM_ENDED,
    STREAM_CUT,     /* It ended inside a record. */
    STREAM_DAMAGED, /* What came next was no record. */
};

struct record_stream;

struct record_stream *stream_create(struct stream_origin origin, struct chunk_pool *pool);

/*
 * Sets the record's type, misc and body, and the chunk that holds the body, which lasts until the
 * next call unless the caller takes a reference. Past the last whole record, the chunk is NULL.
 */
MUST_CHECK struct error *stream_next(struct record_stream *stream, struct perf_record *record,
                                     struct input_chunk **chunk);

enum stream_state stream_state(const struct record_stream *stream);

/* Where in the origin the whole records read so far end. */
uint64_t stream_position(const struct record_stream *stream);

void stream_destroy(struct record_stream *stream);
DEFINE_AUTO(struct record_stream *, stream_destroy)

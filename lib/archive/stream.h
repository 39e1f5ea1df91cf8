/*
 * The bytes of one file, which may be a member of an archive or the inside of a compressed file.
 * A failure ends the stream and stays in it, so a reader can go on to the end and check once.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/observer.h"

/* What all the streams of one archive have given. A failure here ends every one of them. */
struct archive_meter {
    const char *path;
    const struct observer *observer;
    uint64_t bytes, limit;
    struct error *failure;
};

/* Counts bytes as unpacked. False past the limit, and after any other failure. */
bool archive_meter_charge(struct archive_meter *meter, uint64_t bytes);

/* A part of an open file. It does not own the descriptor. */
struct file_window {
    int fd;
    uint64_t offset, size;
};

struct archive_stream {
    const char *name; /* Such as "app.deb/data.tar.xz/usr/bin/app". Borrowed. */
    struct archive_meter *meter;

    /* Gives up to `size` more bytes, or 0 at the end. It may set the two fields below. */
    size_t (*produce)(struct archive_stream *stream, uint8_t *bytes, size_t size);
    void *origin;
    struct error *failure;
    bool is_corrupt; /* Unlike a cut, the failure casts doubt on the bytes that came before it. */

    bool can_seek; /* It is `window`, and needs no `produce`. */
    struct file_window window;

    uint64_t position; /* Of the next byte. */
    uint8_t *buffer;
    size_t start, end;
    bool has_ended;
};

struct archive_stream archive_stream_of_file(const char *name, struct archive_meter *meter,
                                             struct file_window window);
void archive_stream_deinit(struct archive_stream *stream);

/*
 * The next bytes, without consuming them: at least `least`, which is a few KiB at most, or else
 * all that are left. They last until the next peek.
 */
struct cursor archive_stream_peek(struct archive_stream *stream, size_t least);

/* Steps over bytes that the last peek gave. */
void archive_stream_consume(struct archive_stream *stream, size_t size);

/* Both of the above, for as many bytes as are at hand. Empty at the end. */
struct cursor archive_stream_next(struct archive_stream *stream);

/* Steps over the zeros with which tapes, block devices and an initramfs are padded. */
void archive_stream_skip_zeros(struct archive_stream *stream);

/* Only if `can_seek`. It stops at the end. */
void archive_stream_seek(struct archive_stream *stream, uint64_t position);

bool archive_stream_has_failed(const struct archive_stream *stream);

/* Appends the rest to a file, and adds to `*end`. It stops once that is past `limit`. */
MUST_CHECK struct error *archive_stream_copy(struct archive_stream *stream, int fd, uint64_t *end,
                                             uint64_t limit);

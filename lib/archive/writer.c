/* libarchive frames the members, and our own gzip writer compresses them on every core. */
#include <archive.h>
#include <archive_entry.h>

#include "lib/archive/tar.h"
#include "lib/base/gzip.h"
#include "lib/base/limits.h"
#include "lib/base/parallel.h"

#define PIECE_BYTES MIB
#define PIECES_AT_ONCE 8

struct tar_writer {
    struct archive *archive;
    struct gzip_writer gzip;
    unsigned jobs;
    bool is_abandoned;
    byte_buffer pending;
    struct gzip_piece pieces[PIECES_AT_ONCE];
};

static void compress_piece(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct tar_writer *writer = context;
    const size_t start = index * PIECE_BYTES;
    writer->pieces[index] = gzip_piece_create(writer->pending.items + start,
                                              MIN_OF(PIECE_BYTES, writer->pending.count - start));
}

static void flush(struct tar_writer *writer)
{
    const size_t count = (writer->pending.count + PIECE_BYTES - 1) / PIECE_BYTES;
    parallel_for(writer->jobs, count, compress_piece, writer);
    for (size_t i = 0; i < count; i++)
        gzip_append(&writer->gzip, &writer->pieces[i]);
    writer->pending.count = 0;
}

static la_ssize_t accept_bytes(struct archive *archive, void *context, const void *bytes,
                               size_t size)
{
    (void)archive;
    struct tar_writer *writer = context;
    if (writer->is_abandoned)
        return (la_ssize_t)size;
    const size_t taken = MIN_OF(size, PIECES_AT_ONCE * PIECE_BYTES - writer->pending.count);
    buffer_append(&writer->pending, bytes, taken);
    if (writer->pending.count == PIECES_AT_ONCE * PIECE_BYTES)
        flush(writer);
    return (la_ssize_t)taken;
}

static struct error *failure(const struct tar_writer *writer)
{
    const char *cause = archive_error_string(writer->archive);
    return error_new(ERROR_SYSTEM, "cannot write the archive: %s",
                     cause ? cause : "no cause given");
}

struct tar_writer *tar_writer_create(struct output *output, unsigned jobs)
{
    struct tar_writer *writer = NEW(struct tar_writer);
    writer->gzip = gzip_begin(output);
    writer->jobs = jobs;
    writer->archive = archive_write_new();
    if (!writer->archive || archive_write_set_format_gnutar(writer->archive) != ARCHIVE_OK ||
        archive_write_open(writer->archive, writer, NULL, accept_bytes, NULL) != ARCHIVE_OK)
        out_of_memory();
    return writer;
}

struct error *tar_writer_add(struct tar_writer *writer, const char *name, struct cursor contents)
{
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        out_of_memory();
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)contents.left);
    const int status = archive_write_header(writer->archive, entry);
    archive_entry_free(entry);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
        return failure(writer);
    while (contents.left) {
        const la_ssize_t count =
            archive_write_data(writer->archive, contents.next, MIN_OF(contents.left, PIECE_BYTES));
        if (count <= 0)
            return failure(writer);
        cursor_skip(&contents, (uint64_t)count);
    }
    return NULL;
}

struct error *tar_writer_finish(struct tar_writer *writer)
{
    if (archive_write_close(writer->archive) != ARCHIVE_OK)
        return failure(writer);
    flush(writer);
    gzip_end(&writer->gzip);
    return NULL;
}

void tar_writer_destroy(struct tar_writer *writer)
{
    if (!writer)
        return;
    /* Freeing an unfinished archive writes its end, which standard output must not get. */
    writer->is_abandoned = true;
    archive_write_free(writer->archive);
    vec_free(&writer->pending);
    free(writer);
}

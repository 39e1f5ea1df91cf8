#include "lib/archive/reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>

#define UNNAMED_MEMBER "(unnamed)"

struct archive_reader {
    struct archive *archive;
    struct archive_stream *input;
    const struct archive_kind *kind;
    uint64_t first_position;
    size_t lent; /* The block that libarchive holds, which the input has yet to consume. */
    bool is_open, has_hit_end, is_encrypted, is_broken;
};

static void settle_loan(struct archive_reader *reader)
{
    archive_stream_consume(reader->input, reader->lent);
    reader->lent = 0;
}

static la_ssize_t lend_block(struct archive *archive, void *context, const void **block)
{
    (void)archive;
    struct archive_reader *reader = context;
    settle_loan(reader);
    const struct cursor ahead = archive_stream_peek(reader->input, 1);
    *block = ahead.next;
    reader->lent = ahead.left;
    reader->has_hit_end = !ahead.left;
    return (la_ssize_t)ahead.left;
}

static la_int64_t skip_input(struct archive *archive, void *context, la_int64_t size)
{
    (void)archive;
    struct archive_reader *reader = context;
    settle_loan(reader);
    const uint64_t before = reader->input->position;
    archive_stream_seek(reader->input, before + (uint64_t)size);
    return (la_int64_t)(reader->input->position - before);
}

static la_int64_t seek_input(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    struct archive_reader *reader = context;
    struct archive_stream *input = reader->input;
    settle_loan(reader);
    const uint64_t base = whence == SEEK_SET   ? 0
                          : whence == SEEK_CUR ? input->position
                                               : input->window.size;
    const uint64_t position = base + (uint64_t)offset;
    reader->has_hit_end = position > input->window.size;
    if (reader->has_hit_end)
        return ARCHIVE_FATAL;
    archive_stream_seek(input, position);
    return (la_int64_t)position;
}

static struct error *failure(const struct archive_reader *reader, const char *name)
{
    const char *cause = archive_error_string(reader->archive);
    if (reader->is_encrypted)
        return error_new(ERROR_INPUT, "%s is encrypted", name);
    if (reader->has_hit_end)
        return error_new(ERROR_INPUT, "%s is cut short", name);
    if (!cause)
        return error_new(ERROR_INPUT, "%s is cut short or damaged", name);
    return error_new(ERROR_INPUT, "%s is damaged or cannot be unpacked: %s", name, cause);
}

static struct error *start(struct archive_reader *reader)
{
    struct archive *archive = reader->archive;
    const struct archive_kind *kind = reader->kind;
    const char *name = reader->input->name;
    if (kind->enable(archive) != ARCHIVE_OK)
        return error_new(ERROR_SYSTEM, "%s is %s, which this build of libarchive cannot open", name,
                         kind->description);
    if (kind->handling == ARCHIVE_FILTERED)
        archive_read_support_format_raw(archive);
    archive_read_set_callback_data(archive, reader);
    archive_read_set_read_callback(archive, lend_block);
    if (reader->input->can_seek && kind->handling != ARCHIVE_FILTERED)
        archive_read_set_skip_callback(archive, skip_input);
    if (kind->handling == ARCHIVE_WITH_INDEX)
        archive_read_set_seek_callback(archive, seek_input);
    reader->is_open = archive_read_open1(archive) == ARCHIVE_OK;
    if (!reader->is_open && kind == &archive_kind_unmarked)
        return error_new(ERROR_INPUT, "%s is neither an ELF file nor an archive of a known kind",
                         name);
    /* The input counts as a filter. Two more would hide their growth from the meter. */
    if (reader->is_open && archive_filter_count(archive) > 2)
        return error_new(ERROR_LIMIT, "%s is %s twice over", name, kind->description);
    return reader->is_open ? NULL : failure(reader, name);
}

struct error *archive_reader_open(struct archive_stream *input, const struct archive_kind *kind,
                                  struct archive_reader **reader)
{
    AUTO(archive_reader_destroy) struct archive_reader *opened = NEW(struct archive_reader);
    *opened = (struct archive_reader){archive_read_new(), input, kind, input->position};
    if (!opened->archive)
        out_of_memory();
    TRY(start(opened));
    *reader = TAKE(opened);
    return NULL;
}

struct error *archive_reader_next(struct archive_reader *reader, struct archive_member *member)
{
    *member = (struct archive_member){0};
    if (reader->is_broken)
        return failure(reader, reader->input->name);
    struct archive_entry *entry;
    const int status = archive_read_next_header(reader->archive, &entry);
    reader->is_encrypted = false;
    if (status == ARCHIVE_EOF)
        return NULL;
    /* A warning is about a name that is not in the locale's character set. */
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
        reader->is_encrypted = archive_read_has_encrypted_entries(reader->archive) > 0;
        return failure(reader, reader->input->name);
    }
    reader->is_encrypted = archive_entry_is_data_encrypted(entry);
    const char *name = archive_entry_pathname(entry);
    const la_int64_t size = archive_entry_size(entry);
    /* GNU ar gives its members no type. */
    const unsigned type = archive_entry_filetype(entry);
    *member = (struct archive_member){name ? name : UNNAMED_MEMBER, size > 0 ? (uint64_t)size : 0,
                                      type == AE_IFREG || !type};
    return NULL;
}

static size_t produce_contents(struct archive_stream *stream, uint8_t *bytes, size_t size)
{
    struct archive_reader *reader = stream->origin;
    const la_ssize_t count = archive_read_data(reader->archive, bytes, size);
    if (count >= 0)
        return (size_t)count;
    reader->is_broken = count == ARCHIVE_FATAL;
    stream->failure = failure(reader, stream->name);
    stream->is_corrupt = !reader->has_hit_end;
    return 0;
}

struct archive_stream archive_reader_contents(struct archive_reader *reader, const char *name)
{
    return (struct archive_stream){name, reader->input->meter, produce_contents, reader};
}

bool archive_reader_is_broken(const struct archive_reader *reader)
{
    return reader->is_broken;
}

void archive_reader_destroy(struct archive_reader *reader)
{
    if (!reader)
        return;
    if (reader->is_open && reader->kind->handling != ARCHIVE_WITH_INDEX) {
        const uint64_t used =
            reader->first_position + (uint64_t)archive_filter_bytes(reader->archive, -1);
        const uint64_t position = reader->input->position;
        reader->lent = used > position ? (size_t)MIN_OF(used - position, reader->lent) : 0;
    }
    settle_loan(reader);
    archive_read_free(reader->archive);
    free(reader);
}

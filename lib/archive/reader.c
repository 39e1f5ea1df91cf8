#include <archive.h>
#include <archive_entry.h>
#include <errno.h>

#include "lib/archive/tar.h"
#include "lib/base/limits.h"
#include "lib/base/source.h"

struct tar_reader {
    struct source *source;
    struct archive *archive;
    struct error *source_failure;
    uint8_t block[128 * KIB];
};

static la_ssize_t supply_block(struct archive *archive, void *context, const void **block)
{
    struct tar_reader *reader = context;
    size_t got = 0;
    if (!reader->source_failure)
        reader->source_failure =
            source_read(reader->source, reader->block, sizeof reader->block, &got);
    if (reader->source_failure) {
        archive_set_error(archive, EIO, "unreadable");
        return ARCHIVE_FATAL;
    }
    *block = reader->block;
    return (la_ssize_t)got;
}

static struct error *failure(struct tar_reader *reader)
{
    if (reader->source_failure)
        return TAKE(reader->source_failure);
    const char *cause = archive_error_string(reader->archive);
    if (source_was_cut(reader->source))
        return error_new(ERROR_INPUT, "%s is cut short", source_name(reader->source));
    return error_new(ERROR_INPUT, "%s is a damaged archive: %s", source_name(reader->source),
                     cause ? cause : "no cause given");
}

struct error *tar_reader_open(const char *path, struct tar_reader **reader)
{
    AUTO(tar_reader_destroy) struct tar_reader *opened = NEW(struct tar_reader);
    TRY(source_open(path, &opened->source));
    opened->archive = archive_read_new();
    if (!opened->archive)
        out_of_memory();
    archive_read_support_format_tar(opened->archive);
    if (archive_read_open(opened->archive, opened, NULL, supply_block, NULL) != ARCHIVE_OK)
        return opened->source_failure
                   ? failure(opened)
                   : error_new(ERROR_INPUT, "%s is neither an ELF file nor a tar archive", path);
    *reader = TAKE(opened);
    return NULL;
}

struct error *tar_reader_next(struct tar_reader *reader, const char **name)
{
    for (*name = NULL; !*name;) {
        struct archive_entry *entry;
        const int status = archive_read_next_header(reader->archive, &entry);
        if (status == ARCHIVE_EOF)
            return NULL;
        /* A warning is about a name that is not in the locale's character set. */
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return failure(reader);
        if (archive_entry_filetype(entry) == AE_IFREG)
            *name = archive_entry_pathname(entry);
    }
    return NULL;
}

struct error *tar_reader_read(struct tar_reader *reader, void *bytes, size_t size, size_t *got)
{
    for (*got = 0; *got < size;) {
        const la_ssize_t count =
            archive_read_data(reader->archive, (uint8_t *)bytes + *got, size - *got);
        if (count < 0)
            return failure(reader);
        if (count == 0)
            break;
        *got += (size_t)count;
    }
    return NULL;
}

void tar_reader_destroy(struct tar_reader *reader)
{
    if (!reader)
        return;
    if (reader->archive)
        archive_read_free(reader->archive);
    source_destroy(reader->source);
    error_destroy(reader->source_failure);
    free(reader);
}

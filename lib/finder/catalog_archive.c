/* Copying an archive's ELF members into a catalog's scratch file. */
#include <errno.h>
#include <unistd.h>

#include "lib/archive/tar.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/finder/catalog.h"

/* A member is mapped by itself, so it starts on a boundary of the largest page. */
#define MEMBER_ALIGNMENT (64 * KIB)
#define BLOCK_BYTES (256 * KIB)
#define LONGEST_MEMBER_NAME 1024

struct unpacking {
    struct catalog *catalog;
    struct tar_reader *reader;
    const char *path;
    const struct observer *observer;
    uint8_t *block;
    uint64_t total, limit;
};

static struct error *store_block(struct unpacking *unpacking, size_t size)
{
    struct catalog *catalog = unpacking->catalog;
    unpacking->total += size;
    if (unpacking->total > unpacking->limit)
        return error_new(ERROR_LIMIT, "%s unpacks to over %s; unpack it by hand if that is right",
                         unpacking->path, text_size(unpacking->limit).text);
    if (!catalog->has_scratch)
        TRY(file_open_scratch(&catalog->scratch));
    catalog->has_scratch = true;
    const int code = lseek(catalog->scratch, (off_t)catalog->scratch_size, SEEK_SET) < 0
                         ? errno
                         : file_write(catalog->scratch, unpacking->block, size);
    if (code)
        return error_system(code, "cannot unpack %s under TMPDIR", unpacking->path);
    catalog->scratch_size += size;
    observer_progress(unpacking->observer, "unpacking", unpacking->total, 0);
    return NULL;
}

static struct error *add_member(struct unpacking *unpacking, const char *name)
{
    struct catalog *catalog = unpacking->catalog;
    AUTO_FREE char *path = xasprintf("%s/%.*s", unpacking->path, LONGEST_MEMBER_NAME,
                                     text_starts_with(name, "./") ? name + 2 : name);
    size_t got;
    TRY(tar_reader_read(unpacking->reader, unpacking->block, BLOCK_BYTES, &got));
    if (got < SELFMAG || memcmp(unpacking->block, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (catalog->entries.count >= LIMIT_ARCHIVE_BINARIES)
        return error_new(ERROR_LIMIT, "%s holds over %zu binaries", unpacking->path,
                         LIMIT_ARCHIVE_BINARIES);
    catalog->scratch_size += (0 - catalog->scratch_size) % MEMBER_ALIGNMENT;
    const uint64_t start = catalog->scratch_size;
    while (got) {
        TRY(store_block(unpacking, got));
        TRY(tar_reader_read(unpacking->reader, unpacking->block, BLOCK_BYTES, &got));
    }
    catalog_add_file(catalog, (struct catalog_entry){path, .offset = start,
                                                     .size = catalog->scratch_size - start});
    return NULL;
}

struct error *catalog_add_archive(struct catalog *catalog, const char *path,
                                  const struct observer *observer)
{
    AUTO_CLOSE int fd = -1;
    struct stat status;
    TRY(file_open_regular(path, &fd, &status));
    AUTO(tar_reader_destroy) struct tar_reader *reader = NULL;
    TRY(tar_reader_open(path, &reader));
    AUTO_FREE uint8_t *block = xmalloc(BLOCK_BYTES);
    struct unpacking unpacking = {
        catalog,
        reader,
        path,
        observer,
        block,
        .limit = LIMIT_ARCHIVE_FREE_BYTES + (uint64_t)status.st_size * LIMIT_ARCHIVE_RATIO};
    for (;;) {
        const char *name;
        TRY(tar_reader_next(reader, &name));
        if (!name)
            return NULL;
        TRY(add_member(&unpacking, name));
    }
}

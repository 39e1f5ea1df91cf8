/* The table of archives and compressions, and telling them apart by their first bytes. */
#pragma once

#include "lib/base/cursor.h"

/* Enough for every kind's signature. */
#define ARCHIVE_SIGNATURE_BYTES 4096

struct archive;

enum archive_handling {
    ARCHIVE_OF_MEMBERS,    /* libarchive reads it from start to end. */
    ARCHIVE_WITH_INDEX,    /* libarchive must seek in it. */
    ARCHIVE_FILTERED,      /* It wraps one file, and libarchive takes it off. */
    ARCHIVE_COMPRESSED,    /* The same, by lib/base/decompress.h. */
    ARCHIVE_BEHIND_HEADER, /* The same, by skipping `header_bytes`. */
    ARCHIVE_UNSUPPORTED,
};

struct archive_kind {
    const char *description; /* Such as "a squashfs image". */
    enum archive_handling handling;
    struct archive_signature {
        const char *bytes;
        size_t size, offset;
    } signature;
    /* Prepares a reader. Anything but ARCHIVE_OK means that libarchive cannot do it by itself. */
    int (*enable)(struct archive *archive);
    bool (*confirms)(struct cursor start); /* For a signature that is too short. Or NULL. */
    size_t header_bytes;
};

/* NULL for any other file. */
const struct archive_kind *archive_kind_of(struct cursor start);

/* Stands for the archives whose start tells nothing, such as a zip behind a shell script. */
extern const struct archive_kind archive_kind_unmarked;

/* Whether the name ends as those of packages and archives do. */
bool archive_name_is_usual(const char *name);

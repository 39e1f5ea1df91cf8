/* libarchive, reading from a stream: an archive's members, or the one file inside a filter. */
#pragma once

#include "lib/archive/kinds.h"
#include "lib/archive/stream.h"

struct archive_reader;

/* A kind that has an index needs a stream that can seek. */
MUST_CHECK struct error *archive_reader_open(struct archive_stream *input,
                                             const struct archive_kind *kind,
                                             struct archive_reader **reader);

struct archive_member {
    const char *name; /* NULL after the last member. It lasts until the next step. */
    uint64_t size;    /* As the archive states it, or 0. */
    bool is_file;
};

MUST_CHECK struct error *archive_reader_next(struct archive_reader *reader,
                                             struct archive_member *member);

/* The contents of the member that the last step reached. */
struct archive_stream archive_reader_contents(struct archive_reader *reader, const char *name);

/* Whether a member's failure has ended the archive too. The next step then says why. */
bool archive_reader_is_broken(const struct archive_reader *reader);

/* Leaves the input at the first byte after the archive. */
void archive_reader_destroy(struct archive_reader *reader);
DEFINE_AUTO(struct archive_reader *, archive_reader_destroy)

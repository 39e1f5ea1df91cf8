/* Tar archives, through libarchive. No member's name is ever used as a path on this machine. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/output.h"

struct tar_reader;

/* The archive may be inside gzip, zstd or xz. */
MUST_CHECK struct error *tar_reader_open(const char *path, struct tar_reader **reader);

/* Steps to the next regular file. `*name` lasts until the next step, and is NULL at the end. */
MUST_CHECK struct error *tar_reader_next(struct tar_reader *reader, const char **name);

/* Reads on in that file. Gives fewer bytes than asked only at its end. */
MUST_CHECK struct error *tar_reader_read(struct tar_reader *reader, void *bytes, size_t size,
                                         size_t *got);

void tar_reader_destroy(struct tar_reader *reader);
DEFINE_AUTO(struct tar_reader *, tar_reader_destroy)

struct tar_writer;

/* Writes a .tar.gz with no times or owners, so that the same files give the same bytes. */
struct tar_writer *tar_writer_create(struct output *output, unsigned jobs);
MUST_CHECK struct error *tar_writer_add(struct tar_writer *writer, const char *name,
                                        struct cursor contents);

/* The caller then commits the output. */
MUST_CHECK struct error *tar_writer_finish(struct tar_writer *writer);

void tar_writer_destroy(struct tar_writer *writer);
DEFINE_AUTO(struct tar_writer *, tar_writer_destroy)

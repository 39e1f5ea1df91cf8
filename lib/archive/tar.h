/* Writing a tar archive, through libarchive. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/output.h"

struct tar_writer;

/* Writes a .tar.gz with no times or owners, so that the same files give the same bytes. */
struct tar_writer *tar_writer_create(struct output *output, unsigned jobs);
MUST_CHECK struct error *tar_writer_add(struct tar_writer *writer, const char *name,
                                        struct cursor contents);

/* The caller then commits the output. */
MUST_CHECK struct error *tar_writer_finish(struct tar_writer *writer);

void tar_writer_destroy(struct tar_writer *writer);
DEFINE_AUTO(struct tar_writer *, tar_writer_destroy)

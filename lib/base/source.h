/*
 * Input bytes from a file, a pipe or memory, with gzip, zstd or xz around them taken off.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/buffer.h"
#include "lib/base/cursor.h"
#include "lib/base/error.h"

struct source;

/* "-" is standard input. */
MUST_CHECK struct error *source_open(const char *path, struct source **source);

/* Reads a copy of `bytes`. */
MUST_CHECK struct error *source_open_memory(const char *name, const void *bytes, size_t size,
                                            struct source **source);

/* The path, or "standard input". */
const char *source_name(const struct source *source);

#define SOURCE_PEEK_BYTES 4096

/* At least that many bytes, or all that is left, without consuming them. */
MUST_CHECK struct error *source_peek(struct source *source, struct cursor *ahead);

/* Gives fewer bytes than asked only at the end. */
MUST_CHECK struct error *source_read(struct source *source, void *bytes, size_t size, size_t *got);

/* Appends the rest. More than `limit` bytes is an error. */
MUST_CHECK struct error *source_read_all(struct source *source, size_t limit, byte_buffer *rest);

/* The bytes taken from the file, pipe or memory so far, before any decompression. */
uint64_t source_stored_bytes(const struct source *source);

/* Whether the end came inside a compressed stream. */
bool source_was_cut(const struct source *source);

/* Whether the bytes come straight from a regular file, so that source_detach_file is free. */
bool source_is_plain_file(const struct source *source);

/*
 * A descriptor, which the caller closes, for random access to an unread source. Unless the source
 * is a plain file, it is first copied to a scratch file.
 */
MUST_CHECK struct error *source_detach_file(struct source *source, int *fd);

void source_destroy(struct source *source);
DEFINE_AUTO(struct source *, source_destroy)

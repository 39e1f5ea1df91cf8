/*
 * A file that appears whole or not at all. It has no name until it is committed, so no failure,
 * exit or signal leaves a part of it, or a temporary file, behind. "-" is standard output; that,
 * a device or a FIFO is written directly. A symbolic link is followed, and stays a link.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

struct output;

MUST_CHECK struct error *output_open(const char *path, struct output **output);

/*
 * A part of a text is of use, so its reader may close the pipe early, as head does. The rest is
 * then dropped, and the commit succeeds.
 */
MUST_CHECK struct error *output_open_text(const char *path, struct output **output);
bool output_reader_left(const struct output *output);

/*
 * Makes the commit fill an existing file rather than replace it, for a caller of ours that already
 * has it open. If that fails part-way, the file is left empty.
 */
void output_keep_inode(struct output *output);

/* Always a new file in that directory, which stays open meanwhile. A link there is replaced. */
MUST_CHECK struct error *output_open_in(int directory, const char *name, const char *shown_name,
                                        struct output **output);

/* Buffered. The first failure is remembered, and reported by output_commit. */
void output_write(struct output *output, const void *bytes, size_t size);
void output_print(struct output *output, const char *text);
void output_printf(struct output *output, const char *format, ...) PRINTF_LIKE(2);

/* Gives the file its name, replacing what had it. */
MUST_CHECK struct error *output_commit(struct output *output);

/* Discards the file unless it was committed. */
void output_destroy(struct output *output);
DEFINE_AUTO(struct output *, output_destroy)

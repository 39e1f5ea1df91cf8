/* The lines of a text of any size, one at a time. It takes the same forms as lines.h. */
#pragma once

#include "lib/base/source.h"

/* Zeroed but for its source, it is ready. */
struct line_stream {
    struct source *source;
    uint64_t number; /* Of the last line given, from 1. */
    bool is_unended; /* That line had no ending, so it may be cut off. */

    byte_buffer text;
    size_t next;
    uint16_t mark; /* The first two bytes. */
    bool has_started, is_drained;
};

/*
 * The next line, with its indentation but no blanks at its end, or NULL after the last. It may be
 * altered, and lasts until the next call. A line of over LIMIT_LINE_BYTES is an error.
 */
MUST_CHECK struct error *line_stream_next(struct line_stream *stream, char **line);
void line_stream_deinit(struct line_stream *stream);

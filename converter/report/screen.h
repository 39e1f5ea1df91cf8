/* Lines of text for a terminal, or for a file if it has no size. */
#pragma once

#include <stdbool.h>

#include "lib/base/output.h"

struct screen {
    size_t columns, lines; /* 0: no limit. */
    bool has_colour;
};

enum screen_tone {
    TONE_PLAIN,
    TONE_HEADING,
    TONE_FAINT,
    TONE_BAD,
    TONE_GOOD,
};

/* The columns that printable text takes. */
size_t screen_width_of(const char *text);

/*
 * A printable copy of at most `width` columns, unless that is 0. It loses its middle, since both
 * ends of a long name tell it from others. The caller frees it.
 */
char *screen_fit(const char *text, size_t width);

/* Prose, made printable and wrapped at spaces. Returns the number of lines. */
size_t screen_paragraph(const struct screen *screen, struct output *output, const char *format, ...)
    PRINTF_LIKE(3);

/* A row of a table: its printable figures, then a name that takes the room that is left. */
void screen_row(const struct screen *screen, struct output *output, enum screen_tone tone,
                const char *figures, const char *name);

/* How many rows fit beside `other_lines` and the shell's prompt. */
size_t screen_rows_left(const struct screen *screen, size_t other_lines);

/* Text files as people save them: with LF, CRLF or CR, a byte order mark, UTF-16, blank lines. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/cursor.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct lines {
    char *next;
    char *end;
};

/* Reading alters `text`, and the lines point into it. */
struct lines lines_over(byte_buffer *text);

/* Call it before reading. A line that starts here or later has no ending, so it may be cut off. */
const char *lines_unended_part(const struct lines *lines);

/* The next line that is not blank, without the spaces around it, or NULL at the end. */
char *lines_next(struct lines *lines);

/* Cuts the next word off `*line`, which then starts at the word after. "" at the end. */
char *lines_cut_word(char **line);

/* Appends it as UTF-8. PowerShell's redirection saves a program's output in UTF-16. */
void lines_append_utf16(byte_buffer *text, struct cursor units);

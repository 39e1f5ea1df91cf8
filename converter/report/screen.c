#include "converter/report/screen.h"

#include "lib/base/text.h"

#define ELLIPSIS "..."
#define NARROWEST_NAME 12
#define FEWEST_ROWS 5
#define PROMPT_LINES 3

/* wcwidth() needs a locale, which a device may lack. Erring on the wide side keeps lines whole. */
static size_t width_of_character(const char *text, size_t *size)
{
    uint32_t code_point = 0;
    *size = text_decode_utf8(text, strnlen(text, 4), &code_point);
    *size = MAX_OF(*size, 1);
    return code_point >= 0x1100 ? 2 : 1;
}

size_t screen_width_of(const char *text)
{
    size_t width = 0;
    for (size_t size; *text; text += size)
        width += width_of_character(text, &size);
    return width;
}

/* The length in bytes of the longest start of `text` that fits. */
static size_t length_within(const char *text, size_t width)
{
    size_t length = 0, used = 0;
    for (size_t size; text[length]; length += size) {
        used += width_of_character(text + length, &size);
        if (used > width)
            break;
    }
    return length;
}

char *screen_fit(const char *text, size_t width)
{
    AUTO_FREE char *shown = text_printable(text);
    const size_t full_width = screen_width_of(shown);
    if (!width || full_width <= width)
        return TAKE(shown);
    const size_t kept = width - MIN_OF(width, strlen(ELLIPSIS));
    const char *tail = shown + length_within(shown, full_width - kept / 2);
    for (size_t size; screen_width_of(tail) > kept / 2; tail += size)
        width_of_character(tail, &size);
    return xasprintf("%.*s" ELLIPSIS "%s", (int)length_within(shown, kept - kept / 2), shown, tail);
}

size_t screen_paragraph(const struct screen *screen, struct output *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    AUTO_FREE char *shown = text_printable(text);
    size_t line_count = 0;
    for (const char *rest = shown; *rest; line_count++) {
        size_t length =
            length_within(rest, screen->columns ? MAX_OF(screen->columns, 2) : SIZE_MAX);
        size_t space = length;
        while (space && rest[space] && rest[space] != ' ')
            space--;
        length = space ? space : length;
        output_write(output, rest, length);
        output_print(output, "\n");
        rest += length + (rest[length] == ' ');
    }
    return line_count;
}

void screen_row(const struct screen *screen, struct output *output, enum screen_tone tone,
                const char *figures, const char *name)
{
    static const char *const codes[] = {
        [TONE_HEADING] = "1", [TONE_FAINT] = "2", [TONE_BAD] = "31", [TONE_GOOD] = "32"};
    const size_t used = screen_width_of(figures);
    const size_t room = MAX_OF(screen->columns, used + NARROWEST_NAME) - used;
    AUTO_FREE char *shown = screen_fit(name, screen->columns ? room : 0);
    if (screen->has_colour && tone != TONE_PLAIN)
        output_printf(output, "\033[%sm%s%s\033[0m\n", codes[tone], figures, shown);
    else
        output_printf(output, "%s%s\n", figures, shown);
}

size_t screen_rows_left(const struct screen *screen, size_t other_lines)
{
    const size_t used = other_lines + PROMPT_LINES;
    return screen->lines ? MAX_OF(screen->lines, used + FEWEST_ROWS) - used : SIZE_MAX;
}

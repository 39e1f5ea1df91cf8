#include "lib/base/lines.h"

#include "lib/base/text.h"

void lines_append_utf16(byte_buffer *text, struct cursor units)
{
    while (units.left >= 2) {
        uint32_t code_point = cursor_u16(&units);
        if (code_point >= 0xd800 && code_point < 0xdc00)
            code_point = 0x10000 + ((code_point & 0x3ff) << 10 | (cursor_u16(&units) & 0x3ff));
        text_append_utf8(text, code_point);
    }
}

struct lines lines_over(byte_buffer *text)
{
    struct cursor start = cursor_over(text->items, text->count, true);
    const uint16_t mark = cursor_u16(&start);
    if (mark == 0xfeff || mark == 0xfffe) {
        AUTO_VEC byte_buffer wide = *text;
        *text = (byte_buffer){0};
        lines_append_utf16(text, cursor_over(wide.items, wide.count, mark == 0xfeff));
    }
    buffer_text(text);
    return (struct lines){(char *)text->items, (char *)text->items + text->count};
}

const char *lines_unended_part(const struct lines *lines)
{
    const char *part = lines->end;
    while (part > lines->next && part[-1] != '\n' && part[-1] != '\r')
        part--;
    return part;
}

char *lines_next(struct lines *lines)
{
    while (lines->next < lines->end) {
        char *line = lines->next;
        char *stop = line + strcspn(line, "\r\n");
        lines->next = stop < lines->end ? stop + 1 : stop;
        while (stop > line && strchr(BLANKS, stop[-1]))
            stop--;
        *stop = '\0';
        if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            line += strlen(BYTE_ORDER_MARK);
        line += strspn(line, BLANKS);
        if (*line)
            return line;
    }
    return NULL;
}

char *lines_cut_word(char **line)
{
    char *word = *line;
    char *stop = word + strcspn(word, BLANKS);
    *line = stop + strspn(stop, BLANKS);
    *stop = '\0';
    return word;
}

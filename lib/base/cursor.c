#include "lib/base/cursor.h"

uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return cursor->overrun ? 0 : value;
    }
    cursor_skip(cursor, UINT64_MAX);
    return 0;
}

const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->next, '\0', cursor->left) : NULL;
    const uint8_t *text = cursor_bytes(cursor, end ? (size_t)(end - cursor->next) + 1 : UINT64_MAX);
    return text ? (const char *)text : "";
}

struct text_span cursor_padded_text(struct cursor *cursor, uint64_t size)
{
    const char *text = (const char *)cursor_bytes(cursor, size);
    if (!text)
        return (struct text_span){"", 0};
    return (struct text_span){text, strnlen(text, (size_t)size)};
}

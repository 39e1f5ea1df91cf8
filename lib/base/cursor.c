#include "lib/base/cursor.h"

uint64_t cursor_long_varint(struct cursor *cursor)
{
    const size_t most = cursor->left < LONGEST_VARINT ? cursor->left : LONGEST_VARINT;
    uint64_t value = 0;
    for (size_t i = 0; i < most; i++) {
        value |= (uint64_t)(cursor->next[i] & 0x7f) << 7 * i;
        if (cursor->next[i] < 0x80) {
            cursor_skip(cursor, i + 1);
            return value;
        }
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

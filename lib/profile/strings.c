#include "lib/profile/strings.h"

#include "lib/base/text.h"

#define MARK "\xef\xbf\xbd\\x"
#define MARK_BYTES (sizeof MARK - 1)
#define ESCAPE_BYTES (MARK_BYTES + 2)

static size_t valid_prefix(const char *text, size_t length)
{
    size_t at = 0;
    for (size_t size = 1; at < length && size; at += size) {
        uint32_t code_point;
        size = (uint8_t)text[at] < 0x80 ? 1 : text_decode_utf8(text + at, length - at, &code_point);
    }
    return at;
}

size_t wire_string_length(const char *text, size_t length)
{
    size_t total = length;
    for (size_t at = valid_prefix(text, length); at < length;) {
        total += ESCAPE_BYTES - 1;
        at += 1 + valid_prefix(text + at + 1, length - at - 1);
    }
    return total;
}

void wire_string_append(byte_buffer *wire, const char *text, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        const size_t valid = valid_prefix(text + at, length - at);
        buffer_append(wire, text + at, valid);
        at += valid;
        if (at < length)
            buffer_printf(wire, MARK "%02x", (uint8_t)text[at]);
    }
}

static bool read_escape(const char *wire, size_t length, uint64_t *byte)
{
    return length >= ESCAPE_BYTES && memcmp(wire, MARK, MARK_BYTES) == 0 &&
           text_parse_hex((const char[]){wire[MARK_BYTES], wire[MARK_BYTES + 1], '\0'}, byte);
}

string_id wire_string_intern(struct string_pool *pool, const char *wire, size_t length)
{
    if (length < ESCAPE_BYTES || !memmem(wire, length, MARK, MARK_BYTES))
        return pool_intern_bytes(pool, wire, length);
    AUTO_VEC byte_buffer text = {0};
    for (size_t at = 0; at < length;) {
        uint64_t byte;
        const bool is_escape = read_escape(wire + at, length - at, &byte);
        vec_push(&text, is_escape ? (uint8_t)byte : (uint8_t)wire[at]);
        at += is_escape ? ESCAPE_BYTES : 1;
    }
    AUTO_VEC byte_buffer again = {0};
    wire_string_append(&again, (const char *)text.items, text.count);
    if (again.count == length && memcmp(again.items, wire, length) == 0)
        return pool_intern_bytes(pool, (const char *)text.items, text.count);
    return pool_intern_bytes(pool, wire, length);
}

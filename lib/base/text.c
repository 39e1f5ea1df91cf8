#include "lib/base/text.h"

#include <stdio.h>

bool text_equals(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equals(text + length - suffix_length, suffix);
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return xstrdup(".");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

void text_list_split(text_list *list, const char *text, char separator)
{
    const char separators[] = {separator, '\0'};
    while (*text) {
        const size_t length = strcspn(text, separators);
        if (length)
            vec_push(list, xstrndup(text, length));
        text += length + (text[length] != '\0');
    }
}

bool text_list_contains(const text_list *list, const char *text)
{
    vec_each (item, list)
        if (text_equals(*item, text))
            return true;
    return false;
}

void text_list_deinit(text_list *list)
{
    vec_each (item, list)
        free(*item);
    vec_free(list);
}

char *text_hex(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *hex = xcalloc(size + 1, 2);
    for (size_t i = 0; i < size; i++) {
        hex[2 * i] = digits[bytes[i] >> 4];
        hex[2 * i + 1] = digits[bytes[i] & 0xf];
    }
    return hex;
}

static unsigned digit_value(char character)
{
    const unsigned decimal = (unsigned)character - '0', letter = ((unsigned)character | 0x20) - 'a';
    return decimal < 10 ? decimal : letter < 6 ? letter + 10 : UINT8_MAX;
}

static inline bool parse_digits(const char *text, unsigned base, uint64_t *value)
{
    uint64_t sum = 0;
    for (const char *next = text; *next; next++) {
        const unsigned digit = digit_value(*next);
        if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = sum;
    return *text != '\0';
}

bool text_parse_decimal(const char *text, uint64_t *value)
{
    return parse_digits(text, 10, value);
}

bool text_parse_hex(const char *text, uint64_t *value)
{
    const bool prefixed = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    return parse_digits(prefixed ? text + 2 : text, 16, value);
}

size_t text_decode_utf8(const char *text, size_t length, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = length ? (uint8_t)text[0] : 0xff;
    if (lead < 0x80) {
        *code_point = lead;
        return 1;
    }
    const size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf7 || size > length)
        return 0;
    uint32_t value = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if (((uint8_t)text[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | ((uint8_t)text[i] & 0x3f);
    }
    const bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    *code_point = value;
    return value < smallest[size] || value > 0x10ffff || is_surrogate ? 0 : size;
}

void text_append_utf8(byte_buffer *text, uint32_t code_point)
{
    static const uint8_t lead_bits[] = {0, 0xc0, 0xe0, 0xf0};
    const int trailing = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    vec_push(text, (uint8_t)(lead_bits[trailing] | code_point >> (6 * trailing)));
    for (int i = trailing - 1; i >= 0; i--)
        vec_push(text, (uint8_t)(0x80 | (code_point >> (6 * i) & 0x3f)));
}

char *text_to_utf8(const char *text, size_t length)
{
    byte_buffer valid = {0};
    for (size_t at = 0; at < length;) {
        uint32_t code_point;
        const size_t size = text_decode_utf8(text + at, length - at, &code_point);
        if (size)
            buffer_append(&valid, text + at, size);
        else
            buffer_print(&valid, "\xef\xbf\xbd");
        at += size ? size : 1;
    }
    return buffer_take_text(&valid);
}

static bool steers_display(uint32_t code_point)
{
    return (code_point >= 0x80 && code_point < 0xa0) ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

char *text_printable(const char *text)
{
    byte_buffer shown = {0};
    const size_t length = strlen(text);
    for (size_t at = 0; at < length;) {
        uint32_t code_point;
        const size_t size = text_decode_utf8(text + at, length - at, &code_point);
        if (!size || code_point < ' ' || code_point == 0x7f)
            buffer_printf(&shown, "\\x%02x", (uint8_t)text[at]);
        else if (steers_display(code_point))
            buffer_printf(&shown, "\\u%04x", (unsigned)code_point);
        else
            buffer_append(&shown, text + at, size);
        at += size ? size : 1;
    }
    return buffer_take_text(&shown);
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

struct size_text text_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    struct size_text size;
    (void)snprintf(size.text, sizeof size.text, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
    return size;
}

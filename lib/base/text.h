/* Small operations on C strings, and making other people's text safe to show. */
#pragma once

#include <stdbool.h>

#include "lib/base/buffer.h"

bool text_equals(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* What follows the last slash. */
const char *path_base_name(const char *path);

/* What precedes the last slash, or "." without one. The caller frees it. */
char *path_directory(const char *path);

/* Strings that the list owns. A zeroed list is empty. */
typedef VEC(char *) text_list;

/* Appends the pieces of `text` between separators, leaving out empty ones. */
void text_list_split(text_list *list, const char *text, char separator);
bool text_list_contains(const text_list *list, const char *text);
void text_list_deinit(text_list *list);

/* Lower-case hex, two digits a byte. The caller frees it. */
char *text_hex(const uint8_t *bytes, size_t size);

/* Whole-string numbers, with no sign, space or overflow. Hex may start with 0x. */
bool text_parse_decimal(const char *text, uint64_t *value);
bool text_parse_hex(const char *text, uint64_t *value);

/* The length of the UTF-8 character at `text`, which it stores, or 0 if the bytes are invalid. */
size_t text_decode_utf8(const char *text, size_t length, uint32_t *code_point);

void text_append_utf8(byte_buffer *text, uint32_t code_point);

/* A copy with U+FFFD for each byte that is not valid UTF-8. The caller frees it. */
char *text_to_utf8(const char *text, size_t length);

/*
 * A copy that stays on one line and cannot steer a terminal: control characters, direction
 * overrides and invalid bytes become \xNN or \uNNNN. The caller frees it.
 */
char *text_printable(const char *text);

/* "s" unless `count` is 1. */
const char *text_plural(uint64_t count);

/* Such as "512 B" or "1.5 MiB". It is returned by value, to sit in a call's arguments. */
struct size_text {
    char text[16];
};
struct size_text text_size(uint64_t bytes);

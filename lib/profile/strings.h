/*
 * Strings as a file holds them. proto3 demands UTF-8, but a path or a symbol may be any bytes, and
 * a binary is looked for by its path. So each byte that is not valid is written as U+FFFD and
 * \xNN, and is read back as it was.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/pool.h"

/* The length of what wire_string_append appends. */
size_t wire_string_length(const char *text, size_t length);
void wire_string_append(byte_buffer *wire, const char *text, size_t length);

/* Undoes wire_string_append. What that would not have written is kept as it is. */
string_id wire_string_intern(struct string_pool *pool, const char *wire, size_t length);

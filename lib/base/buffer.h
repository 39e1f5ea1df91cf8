/* A growable run of bytes or text. A zeroed one is empty; declare a local one AUTO_VEC. */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"

typedef VEC(uint8_t) byte_buffer;

void buffer_append(byte_buffer *buffer, const void *bytes, size_t size);
void buffer_print(byte_buffer *buffer, const char *text);
void buffer_printf(byte_buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* The contents as a C string, valid until the buffer next changes. */
const char *buffer_text(byte_buffer *buffer);

/* The contents as a C string that the caller frees. The buffer is left empty. */
char *buffer_take_text(byte_buffer *buffer);

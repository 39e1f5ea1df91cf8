#include "lib/base/buffer.h"

void buffer_append(byte_buffer *buffer, const void *bytes, size_t size)
{
    vec_append(buffer, bytes, size);
}

void buffer_print(byte_buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(byte_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    buffer_print(buffer, text);
}

const char *buffer_text(byte_buffer *buffer)
{
    vec_reserve(buffer, 1);
    buffer->items[buffer->count] = '\0';
    return (const char *)buffer->items;
}

char *buffer_take_text(byte_buffer *buffer)
{
    buffer_text(buffer);
    buffer->count = buffer->capacity = 0;
    return (char *)TAKE(buffer->items);
}

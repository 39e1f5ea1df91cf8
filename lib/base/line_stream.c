#include "lib/base/line_stream.h"

#include <inttypes.h>

#include "lib/base/limits.h"
#include "lib/base/lines.h"
#include "lib/base/text.h"

#define READ_STEP (256 * KIB)

static struct error *read_more(struct line_stream *stream, size_t size, byte_buffer *bytes)
{
    size_t got;
    vec_reserve(bytes, size);
    TRY(source_read(stream->source, bytes->items + bytes->count, size, &got));
    bytes->count += got;
    stream->is_drained = got < size;
    return NULL;
}

static struct error *read_utf16(struct line_stream *stream, bool big_endian)
{
    AUTO_VEC byte_buffer wide = {0};
    TRY(read_more(stream, READ_STEP, &wide));
    /* The two halves of a surrogate pair stay together. */
    if (!stream->is_drained && (wide.items[wide.count - 1 - big_endian] & 0xfc) == 0xd8)
        TRY(read_more(stream, sizeof(uint16_t), &wide));
    lines_append_utf16(&stream->text, cursor_over(wide.items, wide.count, big_endian));
    return NULL;
}

static struct error *refill(struct line_stream *stream)
{
    byte_buffer *text = &stream->text;
    if (!stream->has_started) {
        struct cursor start;
        TRY(source_peek(stream->source, &start));
        start.big_endian = true;
        stream->mark = cursor_u16(&start);
        stream->has_started = true;
    }
    text->count -= stream->next;
    if (stream->next)
        memmove(text->items, text->items + stream->next, text->count);
    stream->next = 0;
    if (text->count > LIMIT_LINE_BYTES)
        return error_new(ERROR_LIMIT, "line %" PRIu64 " of %s is over %zu MiB long",
                         stream->number + 1, source_name(stream->source), LIMIT_LINE_BYTES / MIB);
    TRY(stream->mark == 0xfeff || stream->mark == 0xfffe
            ? read_utf16(stream, stream->mark == 0xfeff)
            : read_more(stream, READ_STEP, text));
    if (strlen(buffer_text(text)) < text->count)
        return error_new(ERROR_INPUT, "%s is damaged: it has a zero byte after line %" PRIu64,
                         source_name(stream->source), stream->number);
    return NULL;
}

/* The length of the next line, if enough has been read to tell it and its ending. */
static bool measure_line(const struct line_stream *stream, size_t *length)
{
    const size_t left = stream->text.count - stream->next;
    *length = left ? strcspn((const char *)stream->text.items + stream->next, "\r\n") : 0;
    return stream->is_drained || *length + strlen("\r\r\n") <= left;
}

struct error *line_stream_next(struct line_stream *stream, char **line)
{
    size_t length;
    while (!measure_line(stream, &length))
        TRY(refill(stream));
    *line = NULL;
    if (stream->next == stream->text.count)
        return NULL;
    char *start = (char *)stream->text.items + stream->next, *end = start + length;
    stream->is_unended = !*end;
    stream->number++;
    /* A terminal turns LF into CRLF, and a second one on the way turns that into CRCRLF. */
    stream->next += length + (text_starts_with(end, "\r\r\n") ? 3
                              : text_starts_with(end, "\r\n") ? 2
                                                              : *end != '\0');
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
    *line = start + (text_starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    return NULL;
}

void line_stream_deinit(struct line_stream *stream)
{
    vec_free(&stream->text);
}

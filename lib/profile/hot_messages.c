#include "lib/profile/hot_messages.h"

/* The tags of profile.proto's fields. */
#define NUMBER(field) ((field) << 3 | PROTOBUF_C_WIRE_TYPE_VARINT)
#define DELIMITED(field) ((field) << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
enum {
    SAMPLE_STACK = 1,
    SAMPLE_VALUES
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE,
    LOCATION_IS_FOLDED
};
enum {
    LINE_FUNCTION = 1,
    LINE_LINE,
    LINE_COLUMN
};

/* Larger ones are rare, and protobuf-c's path has the limits on memory. */
#define LARGEST_MESSAGE 65536
#define TAGGED_BYTES ((size_t)1 + LONGEST_VARINT)

/* The next field's numbers, packed or single, if it is this field; else an overrun. */
__attribute__((always_inline)) static inline struct cursor take_numbers(struct cursor *bytes,
                                                                        uint8_t field)
{
    struct cursor ahead = *bytes;
    const uint8_t tag = cursor_u8(&ahead);
    if (tag != NUMBER(field) && tag != DELIMITED(field))
        return (struct cursor){.overrun = true};
    const struct cursor start = ahead;
    const uint64_t number = cursor_varint(&ahead);
    const struct cursor numbers = tag == DELIMITED(field)
                                      ? cursor_take(&ahead, number)
                                      : cursor_over(start.next, start.left - ahead.left, false);
    *bytes = ahead;
    return numbers;
}

/* IDs take one to three bytes at random, so this has no branch on their length. */
static bool read_ids(struct hot_reader *reader, struct cursor ids)
{
    vec_reserve(&reader->stack, ids.left + 1);
    location_id *next = reader->stack.items + reader->stack.count;
    uint32_t id = 0, shift = 0, shifts = 0;
    for (const uint8_t *byte = ids.next; byte < ids.next + ids.left; byte++) {
        const uint32_t goes_on = *byte >> 7;
        shifts |= shift + 4;
        *next = id |= (uint32_t)(*byte & 0x7f) << (shift & 31);
        next += !goes_on;
        id &= -goes_on;
        shift = (shift + 7) & -goes_on;
    }
    reader->stack.count = (size_t)(next - reader->stack.items);
    /* An ID of over four bytes may not fit. */
    return !shift && shifts < 32;
}

bool hot_read_sample(struct hot_reader *reader, struct cursor *bytes)
{
    reader->stack.count = reader->values.count = 0;
    if (bytes->left > LARGEST_MESSAGE)
        return false;
    for (struct cursor ids; !(ids = take_numbers(bytes, SAMPLE_STACK)).overrun;)
        if (ids.left && !read_ids(reader, ids))
            return false;
    for (struct cursor values; !(values = take_numbers(bytes, SAMPLE_VALUES)).overrun;) {
        while (values.left)
            vec_push(&reader->values, (int64_t)cursor_varint(&values));
        if (values.overrun)
            return false;
    }
    return !bytes->overrun;
}

/* 0, the default, if the next field is another. */
static uint64_t take_number(struct cursor *bytes, uint8_t field)
{
    if (!bytes->left || *bytes->next != NUMBER(field))
        return 0;
    cursor_skip(bytes, 1);
    return cursor_varint(bytes);
}

const Pprof__Location *hot_read_location(struct hot_reader *reader, struct cursor bytes)
{
    Pprof__Location *location = &reader->location;
    reader->lines.count = reader->line_pointers.count = 0;
    if (bytes.left > LARGEST_MESSAGE)
        return NULL;
    location->id = take_number(&bytes, LOCATION_ID);
    location->mapping_id = take_number(&bytes, LOCATION_MAPPING);
    location->address = take_number(&bytes, LOCATION_ADDRESS);
    while (bytes.left && *bytes.next == DELIMITED(LOCATION_LINE)) {
        struct cursor fields = take_numbers(&bytes, LOCATION_LINE);
        Pprof__Line line = {.function_id = take_number(&fields, LINE_FUNCTION)};
        line.line = (int64_t)take_number(&fields, LINE_LINE);
        line.column = (int64_t)take_number(&fields, LINE_COLUMN);
        if (fields.left || fields.overrun)
            return NULL;
        vec_push(&reader->lines, line);
    }
    location->is_folded = take_number(&bytes, LOCATION_IS_FOLDED) != 0;
    vec_each (line, &reader->lines)
        vec_push(&reader->line_pointers, line);
    location->line = reader->line_pointers.items;
    location->n_line = reader->lines.count;
    return bytes.left || bytes.overrun ? NULL : location;
}

void hot_reader_deinit(struct hot_reader *reader)
{
    vec_free(&reader->stack);
    vec_free(&reader->values);
    vec_free(&reader->lines);
    vec_free(&reader->line_pointers);
}

static inline uint8_t *put_varint(uint8_t *next, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *next++ = (uint8_t)(number | 0x80);
    *next++ = (uint8_t)number;
    return next;
}

/* Likewise without a branch on the length. It may write two bytes past its end. */
static inline uint8_t *put_id(uint8_t *next, location_id id)
{
    if (id >> 21)
        return put_varint(next, id);
    const unsigned has_second = id >= 1U << 7, has_third = id >= 1U << 14;
    next[0] = (uint8_t)((id & 0x7f) | has_second << 7);
    next[1] = (uint8_t)((id >> 7 & 0x7f) | has_third << 7);
    next[2] = (uint8_t)(id >> 14);
    return next + 1 + has_second + has_third;
}

static uint8_t *put_number(uint8_t *next, uint8_t field, uint64_t number)
{
    *next = (uint8_t)NUMBER(field);
    return number ? put_varint(next + 1, number) : next;
}

/* A field's contents start two bytes after `start`, which is where a short length leaves them. */
static uint8_t *end_field(uint8_t *start, uint8_t field, uint8_t *end)
{
    const size_t size = (size_t)(end - start) - 2;
    uint8_t length[LONGEST_VARINT];
    const size_t length_size = (size_t)(put_varint(length, size) - length);
    start[0] = (uint8_t)DELIMITED(field);
    start[1] = length[0];
    if (length_size > 1) {
        memmove(start + 1 + length_size, start + 2, size);
        memcpy(start + 1, length, length_size);
    }
    return start + 1 + length_size + size;
}

void hot_write_sample(byte_buffer *out, const struct pprof_sample *sample, const int64_t *values,
                      size_t value_count, byte_buffer labels)
{
    vec_reserve(out, (sample->depth + value_count + 4) * TAGGED_BYTES + labels.count);
    uint8_t *const start = out->items + out->count, *field = start + 2, *next = field + 2;
    const location_id *const stack = sample->stack;
    for (uint32_t i = 0, depth = sample->depth; i < depth; i++)
        next = put_id(next, stack[i]);
    field = sample->depth ? end_field(field, SAMPLE_STACK, next) : field;
    next = field + 2;
    for (size_t i = 0; i < value_count; i++)
        next = put_varint(next, (uint64_t)values[i]);
    next = value_count ? end_field(field, SAMPLE_VALUES, next) : field;
    if (labels.count)
        memcpy(next, labels.items, labels.count);
    out->count = (size_t)(end_field(start, FIELD_SAMPLE, next + labels.count) - out->items);
}

void hot_write_location(byte_buffer *out, const struct pprof_location *location, location_id id)
{
    vec_reserve(out, (6 + 4 * (size_t)location->line_count) * TAGGED_BYTES);
    uint8_t *const start = out->items + out->count;
    uint8_t *next = put_number(start + 2, LOCATION_ID, id);
    next = put_number(next, LOCATION_MAPPING, location->mapping);
    next = put_number(next, LOCATION_ADDRESS, location->address);
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct pprof_line *line = &location->lines[i];
        uint8_t *end = put_number(next + 2, LINE_FUNCTION, line->function);
        end = put_number(end, LINE_LINE, (uint64_t)line->line);
        next = end_field(next, LOCATION_LINE, put_number(end, LINE_COLUMN, (uint64_t)line->column));
    }
    next = put_number(next, LOCATION_IS_FOLDED, location->is_folded);
    out->count = (size_t)(end_field(start, FIELD_LOCATION, next) - out->items);
}

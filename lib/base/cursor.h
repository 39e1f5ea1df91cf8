/*
 * The way through untrusted bytes: bounds-checked, aware of byte order, free of alignment needs.
 * A read past the end gives zero, and sets `overrun` for good, so that a parser can read a whole
 * structure and check once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

#define LONGEST_VARINT 10

struct cursor {
    const uint8_t *next;
    size_t left;
    bool big_endian;
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, bool big_endian)
{
    return (struct cursor){.next = bytes, .left = size, .big_endian = big_endian};
}

/* Steps over `size` bytes and returns them, or NULL if there are fewer. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (__builtin_expect(size > cursor->left || !cursor->next, 0)) {
        cursor->overrun |= size > 0;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *bytes = cursor->next;
    cursor->next += size;
    cursor->left -= (size_t)size;
    return bytes;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
    (void)cursor_bytes(cursor, size);
}

/* Steps over `size` bytes and returns a cursor on them alone. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);
    return (struct cursor){bytes, bytes ? (size_t)size : 0, cursor->big_endian, cursor->overrun};
}

/* As cursor_take, for `count` items, where the product may overflow. */
static inline struct cursor cursor_take_array(struct cursor *cursor, uint64_t count,
                                              uint64_t item_size)
{
    uint64_t size;
    return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* A copy that starts `offset` bytes on. */
static inline struct cursor cursor_at(struct cursor cursor, uint64_t offset)
{
    cursor_skip(&cursor, offset);
    return cursor;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    const uint8_t *bytes = cursor_bytes(cursor, 1);
    return bytes ? *bytes : 0;
}

#define DEFINE_CURSOR_READ(bits)                                                                   \
    static inline uint##bits##_t cursor_u##bits(struct cursor *cursor)                             \
    {                                                                                              \
        uint##bits##_t value = 0;                                                                  \
        const uint8_t *bytes = cursor_bytes(cursor, sizeof value);                                 \
        if (bytes)                                                                                 \
            memcpy(&value, bytes, sizeof value);                                                   \
        return cursor->big_endian == HOST_IS_BIG_ENDIAN ? value : __builtin_bswap##bits(value);    \
    }

/* cursor_u16, cursor_u32 and cursor_u64. */
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* A target's word, of 4 or 8 bytes. */
static inline uint64_t cursor_word(struct cursor *cursor, unsigned word_size)
{
    return word_size == 4 ? cursor_u32(cursor) : cursor_u64(cursor);
}

uint64_t cursor_long_varint(struct cursor *cursor);

/* LEB128, which is also protobuf's and Go's varint. One of over ten bytes is an overrun. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    if (!cursor->left || *cursor->next >= 0x80) {
        /* Through a copy, so that the caller's cursor can stay in registers. */
        struct cursor copy = *cursor;
        const uint64_t value = cursor_long_varint(&copy);
        *cursor = copy;
        return value;
    }
    cursor->left--;
    return *cursor->next++;
}

/* A terminated string, in place. An unterminated one is an overrun, and gives "". */
const char *cursor_string(struct cursor *cursor);

/* Text that need not be terminated. */
struct text_span {
    const char *text;
    size_t length;
};

/* Steps over a field of `size` bytes, and returns its text up to the first NUL, if any. */
struct text_span cursor_padded_text(struct cursor *cursor, uint64_t size);

#include "lib/base/cursor.h"

#include "tests/support/support.h"

Test(cursor, reads_either_byte_order)
{
    struct cursor little = cursor_over("\1\2\3\4\5\6", 6, false);
    struct cursor big = cursor_over("\1\2\3\4\5\6", 6, true);
    cr_assert_eq(cursor_u16(&little), 0x0201);
    cr_assert_eq(cursor_word(&little, 4), 0x06050403);
    cr_assert_eq(cursor_u32(&big), 0x01020304);
    cr_assert(!little.overrun && !little.left);
}

Test(cursor, an_overrun_reads_zero_for_good)
{
    struct cursor cursor = cursor_over("\1\2\3", 3, false);
    cr_assert_eq(cursor_u32(&cursor), 0);
    cr_assert_eq(cursor_u8(&cursor), 0);
    cr_assert(cursor.overrun);
}

Test(cursor, a_count_cannot_wrap_round)
{
    struct cursor cursor = cursor_over("12345678", 8, false);
    cr_assert(cursor_take_array(&cursor, (UINT64_C(1) << 61) + 1, 8).overrun);
}

Test(cursor, varints_and_strings_must_end)
{
    struct cursor cursor = cursor_over("\xac\x02"
                                       "ab\0cd",
                                       7, false);
    cr_assert_eq(cursor_varint(&cursor), 300);
    cr_assert_str_eq(cursor_string(&cursor), "ab");
    cr_assert_str_eq(cursor_string(&cursor), "");
    cr_assert(cursor.overrun);
    cursor = cursor_over("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11, false);
    cursor_varint(&cursor);
    cr_assert(cursor.overrun);
}

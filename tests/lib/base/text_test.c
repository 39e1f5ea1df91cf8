#include "lib/base/text.h"

#include "tests/support/support.h"

Test(text, printable_escapes_what_steers_a_terminal)
{
    AUTO_FREE char *shown = text_printable("caf\xc3\xa9\n\033[2J\xc2\x9b\xff");
    cr_assert_str_eq(shown, "caf\xc3\xa9\\x0a\\x1b[2J\\u009b\\xff");
}

Test(text, overlong_forms_and_surrogates_are_not_utf8)
{
    uint32_t code_point;
    cr_assert_eq(text_decode_utf8("\xf0\x9f\x94\xa5", 4, &code_point), 4);
    cr_assert_eq(code_point, 0x1f525);
    cr_assert_eq(text_decode_utf8("\xc0\xaf", 2, &code_point), 0);
    cr_assert_eq(text_decode_utf8("\xed\xa0\x80", 3, &code_point), 0);
    cr_assert_eq(text_decode_utf8("\xe2\x82", 2, &code_point), 0);
}

Test(text, numbers_are_whole_and_do_not_overflow)
{
    uint64_t value;
    cr_assert(text_parse_hex("0XfFffffffffffffff", &value) && value == UINT64_MAX);
    cr_assert(!text_parse_hex("10000000000000000", &value));
    cr_assert(!text_parse_hex("0x", &value));
    cr_assert(!text_parse_decimal("12a", &value));
    cr_assert(!text_parse_decimal("-1", &value));
}

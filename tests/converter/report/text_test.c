#include "converter/report/screen.h"
#include "converter/report/stable_name.h"

#include "tests/support/support.h"

Test(stable_name, only_what_compilers_add_is_left_off)
{
    static const char *const cases[][2] = {
        {"f.constprop.0.isra.0", "f"},
        {"f.cold", "f"},
        {"f(int) [clone .part.1]", "f(int)"},
        {"a::b::h0123456789abcdef.llvm.42", "a::b"},
        {"main.coldStart", "main.coldStart"},
        {"mime.part.Read", "mime.part.Read"},
        {"main.func1.2", "main.func1.2"},
        {"a::handle_everything", "a::handle_everything"},
        {".cold", ".cold"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_eq(stable_name_length(cases[i][0]), strlen(cases[i][1]), "%s", cases[i][0]);
}

Test(screen, fitting_keeps_both_ends_and_whole_characters)
{
    static const struct {
        const char *text;
        size_t width;
        const char *fitted;
    } cases[] = {
        {"abcdefghij", 10, "abcdefghij"}, {"abcdefghij", 8, "abc...ij"},
        {"ééééééééé", 7, "éé...éé"},      {"漢字漢字漢字", 9, "漢...字"},
        {"a\nb", 0, "a\\x0ab"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *fitted = screen_fit(cases[i].text, cases[i].width);
        cr_assert_str_eq(fitted, cases[i].fitted);
    }
}

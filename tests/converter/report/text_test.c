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

Test(stable_name, what_an_edit_changes_is_left_off)
{
    /* A name, its label, and its family if it is a closure. */
    static const char *const cases[][3] = {
        {"JS:*parse /a/rows.js:12:5", "parse rows.js"},
        {"LazyCompile:~get size /my app/rows.js:3", "get size rows.js"},
        {"JS:^ file:///a/rows.mjs:7:21", "(anonymous) rows.mjs:7:21", "(anonymous) rows.mjs"},
        {"JS::Call(JSContext*)", "JS::Call(JSContext*)"},
        {"parse (lib/rows.py:12)", "parse rows.py"},
        {"void [a] A::Run()[OptimizedTier1]", "void [a] A::Run()"},
        {"a/B.run_[j]", "a/B.run"},
        {"main.run.func2.1", "main.run.func2.1", "main.run.func#.#"},
        {"main.func2x", "main.func2x"},
        {"A.lambda$run$3", "A.lambda$run$3", "A.lambda$run$#"},
        {"A$$Lambda$14/0x0000000800c01234.get", "A$$Lambda$14.get", "A$$Lambda$##.get"},
        {"f()::{lambda(int)#2}::operator()", "f()::{lambda(int)#2}::operator()",
         "f()::{lambda(int)##}::operator()"},
        {"A+<>c::<Run>b__3_0()", "A+<>c::<Run>b__3_0()", "A+<>c::<Run>b__#_#()"},
        {"sha256_block<64>.isra.0", "sha256_block<64>"},
        {"-[Row set:at:]", "-[Row set:at:]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(stable_name_deinit) struct stable_name name = stable_name_parse(cases[i][0], "", 0);
        cr_expect_str_eq(name.label, cases[i][1]);
        cr_expect_str_eq(name.family ? name.family : "", cases[i][2] ? cases[i][2] : "", "%s",
                         cases[i][0]);
    }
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

#include "converter/report/pattern.h"

#include "lib/base/text.h"

#define IGNORES_CASE "(?i)"

static char *to_posix(const char *text)
{
    byte_buffer posix = {0};
    for (bool is_in_set = false; *text; text++) {
        if (text_starts_with(text, "\\d")) {
            buffer_print(&posix, is_in_set ? "0-9" : "[0-9]");
            text++;
        } else if (!is_in_set && text_starts_with(text, "(?:")) {
            vec_push(&posix, '(');
            text += 2;
        } else if (!is_in_set && *text == '\\' && text[1]) {
            buffer_append(&posix, text++, 2);
        } else {
            is_in_set = *text == '[' || (is_in_set && *text != ']');
            buffer_append(&posix, text, 1);
        }
    }
    return buffer_take_text(&posix);
}

/* As an expression, "[truncated]" would match nearly every name. */
static bool is_marker(const char *text)
{
    static const char *const markers[] = {"[truncated]", "[lost]",    "[kernel]",
                                          "[vdso]",      "[unknown]", "[no stack]"};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (text_starts_with(text, markers[i]))
            return true;
    return false;
}

struct pattern pattern_of(const char *flag, const char *text)
{
    struct pattern pattern = {flag, text};
    if (!text || is_marker(text))
        return pattern;
    const bool ignores_case = text_starts_with(text, IGNORES_CASE);
    AUTO_FREE char *posix = to_posix(text + (ignores_case ? strlen(IGNORES_CASE) : 0));
    pattern.is_expression = regcomp(&pattern.expression, posix,
                                    REG_EXTENDED | REG_NOSUB | (ignores_case ? REG_ICASE : 0)) == 0;
    return pattern;
}

void pattern_deinit(struct pattern *pattern)
{
    if (pattern->is_expression)
        regfree(&pattern->expression);
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return pattern->text &&
           (text_equals(pattern->text, text) ||
            (pattern->is_expression && regexec(&pattern->expression, text, 0, NULL, 0) == 0));
}

struct error *pattern_check(const struct pattern *pattern)
{
    if (!pattern->text || pattern->is_expression || is_marker(pattern->text))
        return NULL;
    return error_new(ERROR_USAGE,
                     "--%s '%s' is neither a valid regular expression nor a function's name",
                     pattern->flag, pattern->text);
}

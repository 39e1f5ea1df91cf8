#include "converter/report/pattern.h"

#include "lib/base/text.h"

#define IGNORES_CASE "(?i)"

/* Its length, or 0. As an expression, "[truncated]" would match nearly every name. */
static size_t marker_at(const char *text)
{
    static const char *const markers[] = {"[truncated]", "[lost]", "[kernel]", "[vdso]",
                                          "[unknown]"};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (text_starts_with(text, markers[i]))
            return strlen(markers[i]);
    return 0;
}

/* Copies a set, which starts at `text`, and returns what follows it. */
static const char *copy_set(const char *text, byte_buffer *posix)
{
    const char *first = text + 1 + (text[1] == '^');
    buffer_append(posix, text, (size_t)(first - text));
    for (text = first; *text && (*text != ']' || text == first);) {
        const char *class = text_starts_with(text, "\\d")   ? "0-9"
                            : text_starts_with(text, "\\w") ? "[:alnum:]_"
                            : text_starts_with(text, "\\s") ? "[:space:]"
                                                            : NULL;
        const char *named_end = text_starts_with(text, "[:") ? strstr(text, ":]") : NULL;
        const size_t length = class ? 2 : named_end ? (size_t)(named_end + 2 - text) : 1;
        buffer_append(posix, class ? class : text, class ? strlen(class) : length);
        text += length;
    }
    return text;
}

static char *to_posix(const char *text)
{
    byte_buffer posix = {0};
    while (*text) {
        const size_t marker = marker_at(text), length = *text == '\\' && text[1] ? 2 : 1;
        if (marker) {
            /* The kernel's path is "[kernel.kallsyms]". */
            buffer_printf(&posix, "\\%.*s[].]", (int)marker - 1, text);
            text += marker;
        } else if (*text == '[') {
            text = copy_set(text, &posix);
        } else if (text_starts_with(text, "\\d") || text_starts_with(text, "(?:")) {
            buffer_print(&posix, *text == '(' ? "(" : "[0-9]");
            text += *text == '(' ? 3 : 2;
        } else {
            buffer_append(&posix, text, length);
            text += length;
        }
    }
    return buffer_take_text(&posix);
}

struct pattern pattern_of(const char *flag, const char *text)
{
    struct pattern pattern = {flag, text};
    if (!text)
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

/* A table marks some names as inlined. */
static bool is_name(const struct pattern *pattern, const char *name)
{
    return *name && text_starts_with(pattern->text, name) &&
           (!pattern->text[strlen(name)] ||
            text_equals(pattern->text + strlen(name), " (inlined)"));
}

void pattern_settle(struct pattern *pattern, const struct profile *profile)
{
    if (!pattern->is_expression || !strpbrk(pattern->text, "[()|*+?{^$"))
        return;
    vec_each (function, &profile->functions) {
        if (pattern->is_expression && is_name(pattern, profile_text(profile, function->name))) {
            regfree(&pattern->expression);
            pattern->is_expression = false;
        }
    }
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return pattern->text &&
           (is_name(pattern, text) ||
            (pattern->is_expression && regexec(&pattern->expression, text, 0, NULL, 0) == 0));
}

struct error *pattern_check(const struct pattern *pattern)
{
    if (!pattern->text || pattern->is_expression)
        return NULL;
    return error_new(ERROR_USAGE,
                     "--%s '%s' is neither a valid regular expression nor a function's name",
                     pattern->flag, pattern->text);
}

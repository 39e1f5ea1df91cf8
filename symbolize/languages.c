#include "symbolize/languages.h"

#include <ctype.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "symbolize/libiberty.h"

#define MOST_D_EXPANSION (4 * MIB)

/* libiberty's D demangler calls this, and its own copy comes with a second xmalloc. */
void *xrealloc(void *bytes, size_t size);
void *xrealloc(void *bytes, size_t size)
{
    return xreallocarray(bytes, size, 1);
}

/* "Q" and a number in base 26, whose last digit is in lower case. 0 if there is none. */
static size_t back_reference_at(const char *text, size_t most)
{
    size_t distance = 0;
    for (const char *digit = text + 1;
         *text == 'Q' && isalpha((unsigned char)*digit) && distance <= most; digit++) {
        distance = distance * 26 + (size_t)(tolower((unsigned char)*digit) - 'a');
        if (islower((unsigned char)*digit))
            return distance <= most ? distance : 0;
    }
    return 0;
}

/*
 * References to types can double the text again and again, and libiberty has no way to stop. At
 * worst each stands for everything between its target and itself.
 */
static bool may_explode(const char *name)
{
    const size_t length = strlen(name);
    AUTO_FREE size_t *size_before = xcalloc(length + 1, sizeof *size_before);
    for (size_t i = 0; i < length; i++) {
        const size_t target = i - back_reference_at(name + i, i);
        const bool is_type = !isdigit((unsigned char)name[target]);
        size_before[i + 1] =
            size_before[i] + 1 + (is_type ? size_before[i] - size_before[target] : 0);
        if (size_before[i + 1] > MOST_D_EXPANSION)
            return true;
    }
    return false;
}

/* Drops parameters with the qualifiers after them and, if asked, template arguments: "!(int)". */
static char *shorten_d(const char *name, bool drops_templates)
{
    byte_buffer kept = {0};
    for (const char *at = name; *at;) {
        const bool is_template = text_starts_with(at, "!(");
        const char *end = at + 1;
        if (is_template || *at == '(') {
            end += is_template;
            for (unsigned depth = 1; *end && depth; end++)
                depth += (*end == '(') - (*end == ')');
        }
        if (*at == '(')
            end += strcspn(end, ".");
        else if (!is_template || !drops_templates)
            buffer_append(&kept, at, (size_t)(end - at));
        at = end;
    }
    return buffer_take_text(&kept);
}

char *demangle_d(const char *name, enum demangle_mode mode)
{
    if (!text_starts_with(name, "_D") || may_explode(name))
        return NULL;
    AUTO_FREE char *without_clone = xstrndup(name, strcspn(name, "."));
    AUTO_FREE char *full = dlang_demangle(without_clone, DMGL_DLANG);
    if (!full || strlen(full) > LIMIT_NAME_BYTES)
        return NULL;
    return mode == DEMANGLE_FULL ? TAKE(full) : shorten_d(full, mode == DEMANGLE_DEFAULT);
}

/* GNAT's other names, such as "pkg__run", could as well be C's. */
char *demangle_ada(const char *name, enum demangle_mode mode)
{
    (void)mode;
    AUTO_FREE char *text = text_starts_with(name, "_ada_") ? ada_demangle(name, DMGL_GNAT) : NULL;
    return text && *text != '<' ? TAKE(text) : NULL;
}

char *demangle_ocaml(const char *name, enum demangle_mode mode)
{
    (void)mode;
    if (!text_starts_with(name, "caml") || !isupper((unsigned char)name[strlen("caml")]))
        return NULL;
    byte_buffer text = {0};
    for (const char *at = name + strlen("caml"); *at; at++) {
        const bool is_escape =
            *at == '$' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        const long code = is_escape ? strtol((const char[]){at[1], at[2], '\0'}, NULL, 16) : 0;
        if (text_starts_with(at, "__")) {
            vec_push(&text, '.');
            at++;
        } else if (code > ' ' && code <= '~') {
            vec_push(&text, (uint8_t)code);
            at += 2;
        } else {
            vec_push(&text, (uint8_t)*at);
        }
    }
    return buffer_take_text(&text);
}

/* Prints one of the JVM's type descriptors, and returns what follows it, or NULL. */
static const char *print_java_type(const char *at, byte_buffer *text)
{
    static const char codes[] = "BCDFIJSZV";
    static const char *const names[] = {"byte", "char",  "double",  "float", "int",
                                        "long", "short", "boolean", "void"};
    const size_t dimensions = strspn(at, "[");
    at += dimensions;
    const char *code = *at ? strchr(codes, *at) : NULL;
    const size_t length = strcspn(at, "; ()");
    if (code)
        buffer_print(text, names[code - codes]);
    else if (*at != 'L' || at[length] != ';')
        return NULL;
    for (size_t i = 1; !code && i < length; i++)
        vec_push(text, at[i] == '/' ? '.' : (uint8_t)at[i]);
    for (size_t i = 0; i < dimensions; i++)
        buffer_print(text, "[]");
    return at + 1 + (code ? 0 : length);
}

char *demangle_java(const char *name, enum demangle_mode mode)
{
    AUTO_VEC byte_buffer text = {0};
    const char *method = *name == 'L' ? print_java_type(name, &text) : NULL;
    const char *at = method ? strchr(method, '(') : NULL;
    if (!at || at == method)
        return NULL;
    buffer_printf(&text, ".%.*s", (int)(at - method), method);
    const size_t short_length = text.count;
    vec_push(&text, '(');
    for (at++; at && *at != ')';) {
        at = print_java_type(at, &text);
        if (at && *at != ')')
            buffer_print(&text, ", ");
    }
    vec_push(&text, ')');
    const size_t full_length = text.count;
    at = at ? print_java_type(at + 1, &text) : NULL;
    text.count = mode == DEMANGLE_FULL ? full_length : short_length;
    return at && !*at ? buffer_take_text(&text) : NULL;
}

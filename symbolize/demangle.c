#include "symbolize/demangle.h"

#include <ctype.h>
#include <pthread.h>
#include <setjmp.h>
#include <stddef.h>
#include <sys/resource.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/elf/symbols.h"
#include "symbolize/languages.h"
#include "symbolize/libiberty.h"

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

struct printer {
    byte_buffer *text;
    jmp_buf too_long;
};

static void print_piece(const char *piece, size_t size, void *context)
{
    struct printer *printer = context;
    /* Back references let a short name stand for gigabytes, and libiberty has no way to stop. */
    if (printer->text->count + size > LIMIT_NAME_BYTES)
        longjmp(printer->too_long, 1);
    buffer_append(printer->text, piece, size);
}

static bool run_demangler(demangler *run, const char *name, int options, byte_buffer *text)
{
    struct printer printer = {.text = text};
    text->count = 0;
    if (setjmp(printer.too_long))
        return false;
    return run(name, options, print_piece, &printer) && text->count;
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The length of "operator<<" or its like at `at`, whose brackets pair with nothing; or 0. */
static size_t operator_length(const char *start, const char *at)
{
    static const char *const symbols[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                          "<=",  ">=",  "->",  "()",  "<",  ">"};
    static const char word[] = "operator";
    if (*at != word[0] || !text_starts_with(at, word) || (at > start && is_word_character(at[-1])))
        return 0;
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (text_starts_with(at + strlen(word), symbols[i]))
            return strlen(word) + strlen(symbols[i]);
    return 0;
}

/* What follows the group that opens at `at`, or NULL if it never closes. */
static const char *after_group(const char *start, const char *at)
{
    unsigned angles = 0, parentheses = 0;
    do {
        const size_t length = operator_length(start, at);
        if (length) {
            at += length - 1;
        } else if (*at == '(') {
            parentheses++;
        } else if (*at == ')' && parentheses) {
            parentheses--;
        } else if (*at == '<' && !parentheses && (!angles || at[-1] != ')')) {
            angles++;
        } else if (*at == '>' && !parentheses && at[-1] != '-') {
            angles--;
        }
        at++;
    } while (*at && (angles || parentheses));
    return angles || parentheses ? NULL : at;
}

/* Drops the parameters of an enclosing function and, if asked, all template arguments. */
static char *shorten_cplusplus(const char *name, bool drops_templates)
{
    byte_buffer kept = {0};
    for (const char *at = name; *at;) {
        const size_t length = operator_length(name, at);
        const bool is_group = !length && ((*at == '<' && drops_templates) || *at == '(') &&
                              !text_starts_with(at, ANONYMOUS_NAMESPACE);
        const char *after = is_group ? after_group(name, at) : NULL;
        if (after && *at == '<') {
            kept.count -= kept.count && *vec_last(&kept) == ' '; /* As in "operator< <int>". */
            at = after;
        } else if (after &&
                   (text_starts_with(after, "::") || text_starts_with(after, " const::"))) {
            buffer_print(&kept, "()");
            at = after;
        } else {
            buffer_append(&kept, at, MAX_OF(length, 1));
            at += MAX_OF(length, 1);
        }
    }
    return buffer_take_text(&kept);
}

/* Drops the arguments of "Vec<T>" and "sort::<T>", but keeps "<T as Trait>::" and "<impl T>::". */
static char *shorten_rust(const char *name)
{
    byte_buffer kept = {0};
    for (const char *at = name; *at;) {
        const bool is_turbofish = text_starts_with(at, "::<") && !text_starts_with(at, "::<impl ");
        const bool follows_type = *at == '<' && at > name && is_word_character(at[-1]);
        const char *after =
            is_turbofish || follows_type ? after_group(name, is_turbofish ? at + 2 : at) : NULL;
        if (!after)
            buffer_append(&kept, at, 1);
        at = after ? after : at + 1;
    }
    return buffer_take_text(&kept);
}

static char *demangle_cplusplus_or_rust(const char *name, enum demangle_mode mode)
{
    AUTO_VEC byte_buffer text = {0};
    /* Rust's first scheme is valid C++ too, so Rust goes first. */
    if (run_demangler(rust_demangle_callback, name, DMGL_NO_OPTS, &text))
        return mode == DEMANGLE_DEFAULT && name[1] == 'R' ? shorten_rust(buffer_text(&text))
                                                          : buffer_take_text(&text);
    /* libiberty's own limit refuses names of over 1 KiB, which templates often reach. */
    const int options =
        DMGL_NO_RECURSE_LIMIT | DMGL_ANSI | (mode == DEMANGLE_FULL ? DMGL_PARAMS : 0);
    AUTO_FREE char *without_clone = xstrndup(name, strcspn(name, "."));
    if (!run_demangler(cplus_demangle_v3_callback, without_clone, options, &text))
        return NULL;
    return mode == DEMANGLE_FULL ? buffer_take_text(&text)
                                 : shorten_cplusplus(buffer_text(&text), mode == DEMANGLE_DEFAULT);
}

typedef char *language_demangler(const char *name, enum demangle_mode mode);

/* NULL for any other name, such as one of Swift's, which only Swift's own library can read. */
static language_demangler *demangler_for(const char *name)
{
    static const struct {
        const char *prefix;
        language_demangler *run;
    } languages[] = {
        {"_Z", demangle_cplusplus_or_rust},
        {"_R", demangle_cplusplus_or_rust},
        {"_GLOBAL__", demangle_cplusplus_or_rust},
        {"_D", demangle_d},
        {"_ada_", demangle_ada},
        {"caml", demangle_ocaml},
        {"L", demangle_java},
    };
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (text_starts_with(name, languages[i].prefix))
            return languages[i].run;
    return NULL;
}

/* libiberty recurses for each character, and keeps tables on the stack, one of them quadratic. */
static size_t stack_needed_for(size_t length)
{
    const size_t needed = 512 * KIB + length * KIB + 2 * length * length;
    return needed - needed % (64 * KIB); /* Some systems take only whole pages. */
}

/* Of the main thread's and other threads' stacks, which under musl have 128 KiB. */
static size_t smallest_stack(const pthread_attr_t *defaults)
{
    size_t size = 0;
    struct rlimit limit;
    if (pthread_attr_getstacksize(defaults, &size) != 0 || getrlimit(RLIMIT_STACK, &limit) != 0)
        return 0;
    return (size_t)MIN_OF((rlim_t)size, limit.rlim_cur);
}

struct demangling {
    const char *name;
    enum demangle_mode mode;
    char *result;
};

static void *run_demangling(void *argument)
{
    struct demangling *demangling = argument;
    language_demangler *run = demangler_for(demangling->name);
    demangling->result = run ? run(demangling->name, demangling->mode) : NULL;
    return NULL;
}

/* If no stack that is large enough can be had, the name stays as it is. */
static char *demangle_with_room(const char *name, enum demangle_mode mode)
{
    struct demangling demangling = {name, mode};
    const size_t needed = stack_needed_for(strlen(name));
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) != 0)
        return NULL;
    if (needed <= smallest_stack(&attributes) / 2)
        run_demangling(&demangling);
    else if (pthread_attr_setstacksize(&attributes, needed) == 0 &&
             pthread_create(&thread, &attributes, run_demangling, &demangling) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return demangling.result;
}

char *demangle(const char *name, enum demangle_mode mode)
{
    if (mode == DEMANGLE_NONE || !demangler_for(name) || strlen(name) > LIMIT_MANGLED_BYTES)
        return NULL;
    if (!text_ends_with(name, PLT_SUFFIX))
        return demangle_with_room(name, mode);
    AUTO_FREE char *callee = xstrndup(name, strlen(name) - strlen(PLT_SUFFIX));
    AUTO_FREE char *demangled = demangle_with_room(callee, mode);
    return demangled ? xasprintf("%s" PLT_SUFFIX, demangled) : NULL;
}

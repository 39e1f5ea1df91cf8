#include "converter/report/stable_name.h"

#include <inttypes.h>

#include "lib/base/text.h"

#define RUST_HASH_PREFIX "::h"
#define RUST_HASH_DIGITS 16
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SHORTEST_ADDRESS 6
#define ANONYMOUS "(anonymous)"

static bool starts_clone_suffix(const char *text)
{
    static const char *const numbered[] = {".isra.", ".constprop.", ".part.",   ".lto_priv.",
                                           ".cold.", ".llvm.",      ".__uniq.", ".specialized."};
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        if (text_starts_with(text, numbered[i]) && strspn(text + strlen(numbered[i]), "0123456789"))
            return true;
    return text_equals(text, ".cold") || text_starts_with(text, " [clone .");
}

size_t stable_name_length(const char *name)
{
    size_t length = name[0] ? 1 : 0;
    while (name[length] &&
           !((name[length] == '.' || name[length] == ' ') && starts_clone_suffix(name + length)))
        length++;
    const size_t hash_length = strlen(RUST_HASH_PREFIX) + RUST_HASH_DIGITS;
    if (length > hash_length && text_starts_with(name + length - hash_length, RUST_HASH_PREFIX) &&
        strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") >= RUST_HASH_DIGITS)
        return length - hash_length;
    return length;
}

bool stable_name_applies(const char *source_file)
{
    static const char *const dotted[] = {".go", ".java", ".kt", ".scala", ".py", ".js", ".cs"};
    for (size_t i = 0; i < COUNT_OF(dotted); i++)
        if (text_ends_with(source_file, dotted[i]))
            return false;
    return true;
}

size_t stable_binary_length(const char *base_name)
{
    const char *suffix = strstr(base_name, ".so.");
    const char *version = suffix ? suffix + strlen(".so.") : NULL;
    if (!version || version[strspn(version, "0123456789.")])
        return strlen(base_name);
    return (size_t)(version - base_name) + strcspn(version, ".");
}

static const char *const placeholders[] = {ANONYMOUS,    "<anonymous>", "<lambda>",  "<genexpr>",
                                           "<listcomp>", "<dictcomp>",  "<setcomp>", "{closure}"};

static size_t placeholder_length(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (text_starts_with(name, placeholders[i]))
            return strlen(placeholders[i]);
    return 0;
}

bool stable_name_is_placeholder(const char *name)
{
    return name[0] && !name[placeholder_length(name)];
}

/* What follows V8's kind of code and its mark for the tier, as in "JS:*". NULL for other names. */
static const char *after_v8_tier(const char *name)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!text_starts_with(name, kinds[i]))
            continue;
        const char *rest = name + strlen(kinds[i]);
        return *rest == ':' ? NULL : rest + strspn(rest, "*~^+-'"); /* JS::Call is C++. */
    }
    return NULL;
}

/* The tiers that .NET and async-profiler append. */
static void cut_tier(char *name)
{
    static const char *const tiers[] = {"[QuickJitted]",
                                        "[MinOptJitted]",
                                        "[Optimized]",
                                        "[OptimizedTier1]",
                                        "[OptimizedTier1OSR]",
                                        "[InstrumentedTier]",
                                        "[InstrumentedTierOptimized]",
                                        "[ReadyToRun]",
                                        "[PreJIT]",
                                        "_[j]",
                                        "_[i]",
                                        "_[0]",
                                        "_[1]"};
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        if (text_ends_with(name, tiers[i]) && strlen(name) > strlen(tiers[i]))
            name[strlen(name) - strlen(tiers[i])] = '\0';
}

/* Cuts ":12" off the end, and returns the number, or 0. */
static uint64_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    uint64_t number;
    if (!colon || !text_parse_decimal(colon + 1, &number))
        return 0;
    *colon = '\0';
    return number;
}

static struct stable_name name_in_file(const char *function, const char *path, uint64_t line,
                                       uint64_t column)
{
    const char *file = path_base_name(path);
    char *family = xasprintf("%s%s%s", *function ? function : ANONYMOUS, *file ? " " : "", file);
    if (!line || (*function && !stable_name_is_placeholder(path_base_name(function))))
        return (struct stable_name){.label = family};
    char *label = column ? xasprintf("%s:%" PRIu64 ":%" PRIu64, family, line, column)
                         : xasprintf("%s:%" PRIu64, family, line);
    return (struct stable_name){label, family, {line, column}, column};
}

/* The space before the path. Both a function, as in "get size", and a path can hold spaces. */
static char *space_before_path(char *text)
{
    static const char *const starts[] = {" /", " file:", " node:", " ("};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strstr(text, starts[i]))
            return strstr(text, starts[i]);
    return strrchr(text, ' ');
}

/* "parse /app/rows.js:12:5" or "parse (rows.py:12)". The label is NULL for any other form. */
static struct stable_name parse_script_name(const char *name, bool is_v8)
{
    AUTO_FREE char *text = xstrdup(name);
    char *space = space_before_path(text);
    if (!space)
        return (struct stable_name){0};
    *space = '\0';
    char *path = space + 1;
    if (*path == '(' && text_ends_with(path, ")")) {
        path[strlen(path) - 1] = '\0';
        path++;
    }
    const uint64_t last = cut_number(path), before = cut_number(path);
    if (!is_v8 && (!last || !strpbrk(path, "./:")))
        return (struct stable_name){0};
    return before ? name_in_file(text, path, before, last) : name_in_file(text, path, last, 0);
}

/* Whether a number here counts closures. `before` is the family's name so far. */
static bool counts_closures(const char *before, size_t length, char next, bool has_counter)
{
    static const char *const leads[] = {
        ".func", ".gowrap",   ".deferwrap", "-range",                          /* Go */
        ")#",    "$_",        "'lambda",    "{unnamed type#", "_omp_fn.",      /* C and C++ */
        "$",     "{closure#", "_env#",      "{impl#",         "{async_block#", /* JVM, Rust */
        ">b__",  ">d__",      "|",          "DisplayClass",   "closure #",
        "-fun-" /* and others */
    };
    if (next && strchr(LETTERS, next))
        return false;
    /* A nested closure adds to its parent's counter: "func1.2" and "b__3_0". */
    if (has_counter && length > 1 && strchr("._", before[length - 1]) && before[length - 2] == '#')
        return true;
    for (size_t i = 0; i < COUNT_OF(leads); i++) {
        const size_t size = strlen(leads[i]);
        if (length >= size && memcmp(before + length - size, leads[i], size) == 0)
            return true;
    }
    return false;
}

/* Of an address at `text` within `name`, with the slash or dot that the JVM puts before it. */
static size_t address_length(const char *name, const char *text)
{
    const size_t lead = text > name && strchr("/.@", *text) ? 1 : 0;
    if (text[lead] != '0' || text[lead + 1] != 'x')
        return 0;
    const size_t digits = strspn(text + lead + 2, HEX_DIGITS);
    return digits >= SHORTEST_ADDRESS ? lead + 2 + digits : 0;
}

/* In the family's name, "#" takes the place of each counter and address. */
static struct stable_name parse_counters(const char *name)
{
    AUTO_VEC byte_buffer label = {0};
    AUTO_VEC byte_buffer family = {0};
    struct stable_name parsed = {0};
    size_t counters = 0;
    for (const char *next = name; *next;) {
        const size_t address = address_length(name, next), digits = strspn(next, DIGITS);
        const size_t length = address ? address : MAX_OF(digits, 1);
        const bool varies =
            address ||
            (digits && counts_closures(buffer_text(&family), family.count, next[digits], counters));
        if (varies && counters < CLOSURE_PLACE_PARTS)
            parsed.place[counters++] =
                strtoull(next + strcspn(next, DIGITS), NULL, address ? 16 : 10);
        if (!address || next == name)
            buffer_append(&label, next, length);
        buffer_append(&family, varies ? "#" : next, varies ? 1 : length);
        next += length;
    }
    parsed.label = buffer_take_text(&label);
    parsed.family = counters ? buffer_take_text(&family) : NULL;
    return parsed;
}

struct stable_name stable_name_parse(const char *name, const char *file, int64_t start_line)
{
    if (stable_name_is_placeholder(name))
        return name_in_file(name, file, start_line > 0 ? (uint64_t)start_line : 0, 0);
    const char *script = after_v8_tier(name);
    const bool may_have_clones = !script && stable_name_applies(file);
    AUTO_FREE char *text = may_have_clones ? xstrndup(name, stable_name_length(name))
                                           : xstrdup(script && *script ? script : name);
    cut_tier(text);
    const struct stable_name in_script = parse_script_name(text, script);
    return in_script.label ? in_script : parse_counters(text);
}

void stable_name_deinit(struct stable_name *name)
{
    free(name->label);
    free(name->family);
}

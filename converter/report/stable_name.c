#include "converter/report/stable_name.h"

#include "lib/base/text.h"

#define RUST_HASH_PREFIX "::h"
#define RUST_HASH_DIGITS 16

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

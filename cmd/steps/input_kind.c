#include "cmd/steps/input_kind.h"

#include "lib/base/text.h"
#include "lib/perfdata/recording.h"
#include "lib/profile/decode.h"

#define TAR_MAGIC_OFFSET 257
#define WANTED                                                                                     \
    "give a recording, a pprof or gperftools CPU profile, perf script text or folded stacks"

static bool has_magic(struct cursor start, size_t offset, const char *magic)
{
    start = cursor_at(start, offset);
    const uint8_t *bytes = cursor_bytes(&start, strlen(magic));
    return bytes && memcmp(bytes, magic, strlen(magic)) == 0;
}

static bool is_text(struct cursor start)
{
    while (start.left) {
        const uint8_t byte = cursor_u8(&start);
        if (byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t' && byte != '\033')
            return false;
    }
    return true;
}

static const char *describe_text(struct cursor start)
{
    AUTO_FREE char *text = xstrndup((const char *)start.next, start.left);
    const char first = text[strspn(text, " \t\r\n")];
    if (first == '{' || first == '[')
        return "JSON text";
    if (first == '<')
        return "HTML or XML text";
    if (text_starts_with(text, "version https://git-lfs"))
        return "a Git LFS pointer, whose file has not been fetched";
    return "text, but neither perf script's nor folded stacks";
}

/* NULL if it could be a profile. */
static const char *describe_other(struct cursor start)
{
    if (has_magic(start, 0, "\177ELF"))
        return "an ELF file";
    if (has_magic(start, TAR_MAGIC_OFFSET, "ustar"))
        return "a tar archive";
    if (has_magic(start, 0, "PK\3\4"))
        return "a zip archive";
    if (has_magic(start, 0, "BZh"))
        return "compressed with bzip2";
    if (has_magic(start, 0, "SIMPLEPERF"))
        return "a simpleperf report";
    if (has_magic(start, 0, "\xff\xfe") || has_magic(start, 0, "\xfe\xff"))
        return "UTF-16 text";
    if (is_text(start))
        return describe_text(start);
    return profile_starts_plausibly(start) ? NULL : "of an unknown kind";
}

struct error *input_kind_of(struct source *source, enum input_kind *kind,
                            const struct format **format)
{
    SCOPED(input_start_deinit) struct input_start first = {0};
    TRY(input_start_read(source, &first));
    const struct cursor start = first.bytes;
    const char *name = source_name(source);
    *format = format_of_input(&first);
    *kind = *format                        ? INPUT_FOREIGN
            : recording_starts_here(start) ? INPUT_RECORDING
                                           : INPUT_PROFILE;
    if (*kind != INPUT_PROFILE)
        return NULL;
    if (!start.left && !source_was_cut(source))
        return error_hint(error_new(ERROR_INPUT, "%s is empty", name), WANTED);
    if (!start.left ||
        (start.left < strlen("PERFILE2") && memcmp(start.next, "PERFILE2", start.left) == 0))
        return error_new(ERROR_INPUT, "%s is cut short inside its header", name);
    const char *other = describe_other(start);
    if (!other)
        return NULL;
    const bool holds_binaries =
        has_magic(start, 0, "\177ELF") || has_magic(start, TAR_MAGIC_OFFSET, "ustar");
    return error_hint(
        error_new(ERROR_INPUT, "%s is not a recording or a profile: it is %s", name, other),
        WANTED "%s", holds_binaries ? "; binaries go on --binary-path" : "");
}

#include "lib/space/code_kind.h"

#include "lib/base/text.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (text_starts_with(text, *prefixes))
            return true;
    return false;
}

static bool is_module_file(const char *path)
{
    return text_ends_with(path, ".ko") || text_ends_with(path, ".ko.xz") ||
           text_ends_with(path, ".ko.zst") || text_ends_with(path, ".ko.gz");
}

/* System V shared memory is named after its key. */
static bool is_shared_segment(const char *path)
{
    return text_starts_with(path, "/SYSV") &&
           strspn(path + strlen("/SYSV"), "0123456789abcdef") == 8;
}

enum code_kind code_kind_of(const char *path)
{
    static const char *const scripts[] = {"[python]", "[ruby]", "[php]", "[perl]",
                                          "[node]",   "[java]", NULL};
    static const char *const guest[] = {"[guest.", "[guest]", "[hypervisor]", NULL};
    static const char *const generated_by_kernel[] = {"[bpf]", "[kernel]", NULL};
    static const char *const lent[] = {"[vdso",     "[vsyscall]", "[vectors]",
                                       "[sigpage]", "[uprobes",   NULL};
    static const char *const anonymous[] = {"//anon",    "[anon",     "[heap]",  "[stack",
                                            "[jit]",     "/dev/zero", "/memfd:", "/anon_hugepage",
                                            "//toolong", "//enomem",  NULL};
    if (text_starts_with(path, KERNEL_MAPPING_PREFIX))
        return CODE_KERNEL;
    if (text_equals(path, MISSED_MAPPING))
        return CODE_MISSED;
    if (starts_with_any(path, scripts))
        return CODE_SCRIPT;
    if (starts_with_any(path, guest))
        return CODE_GUEST;
    if (starts_with_any(path, generated_by_kernel))
        return CODE_KERNEL_OTHER;
    if (starts_with_any(path, lent))
        return CODE_VDSO;
    if (starts_with_any(path, anonymous) || is_shared_segment(path))
        return CODE_ANONYMOUS;
    return path[0] == '[' || is_module_file(path) ? CODE_KERNEL_MODULE : CODE_FILE;
}

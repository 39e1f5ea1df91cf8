#include "lib/jit/generated.h"

#include "lib/base/text.h"
#include "lib/space/code_kind.h"

bool code_is_generated(const char *path, enum file_contents contents)
{
    if (contents != CONTENTS_UNSEEN)
        return contents == CONTENTS_OTHER;
    /* .NET maps precompiled assemblies, and lists their methods with the JIT's. */
    return code_kind_of(path) == CODE_ANONYMOUS || text_ends_with(path, ".dll");
}

bool code_may_have_file(const char *path)
{
    return code_kind_of(path) == CODE_FILE || text_starts_with(path, "/memfd:");
}

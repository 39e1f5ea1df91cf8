#include "tests/support/support.h"
#include "lib/base/file.h"

#include <stdlib.h>

_Noreturn void out_of_memory(void)
{
    abort();
}

_Noreturn void out_of_descriptors(void)
{
    abort();
}

uint64_t random_below(uint64_t *state, uint64_t limit)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (*state >> 24) % limit;
}

struct elf_file *open_workload(const char *name)
{
    AUTO_FREE char *path = xasprintf("testdata/workload/%s", name);
    struct elf_file *file = NULL;
    assert_ok(elf_file_open(path, &file));
    return file;
}

#include "tests/fuzz/fuzz.h"

#include "lib/base/file.h"
#include "lib/base/memory.h"

_Noreturn void out_of_memory(void)
{
    abort();
}

_Noreturn void out_of_descriptors(void)
{
    abort();
}

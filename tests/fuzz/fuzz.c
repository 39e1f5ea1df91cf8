#include "tests/fuzz/fuzz.h"

#include "lib/base/memory.h"

_Noreturn void out_of_memory(void)
{
    abort();
}

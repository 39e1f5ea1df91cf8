#include "lib/jit/formats.h"
#include "tests/fuzz/fuzz.h"

static void check(void *context, const struct jit_function *function)
{
    (void)context;
    REQUIRE(function->start + function->size > function->start && strlen(function->name) > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_VEC byte_buffer text = {0};
    buffer_append(&text, data, size);
    perf_map_parse(&text, check, NULL);
    return 0;
}

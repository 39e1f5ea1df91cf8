#include "lib/kernel/kallsyms.h"
#include "tests/fuzz/fuzz.h"

static void look_around(const struct kallsyms *kallsyms, uint64_t start)
{
    for (uint64_t step = 0; step < 64; step++) {
        const uint64_t address = start + step * step * 8;
        struct kernel_symbol symbol;
        if (kallsyms_find(kallsyms, address, &symbol))
            REQUIRE(symbol.start <= address && address < symbol.end && strlen(symbol.name) > 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_VEC byte_buffer text = {0};
    AUTO(kallsyms_destroy) struct kallsyms *kallsyms = NULL;
    buffer_append(&text, data, size);
    error_destroy(kallsyms_parse("input", &text, &kallsyms));
    if (kallsyms) {
        look_around(kallsyms, kallsyms_address_of(kallsyms, "_text"));
        look_around(kallsyms, kallsyms_module_start(kallsyms, "snd"));
    }
    return 0;
}

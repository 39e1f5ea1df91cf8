#include "lib/golang/pclntab.h"
#include "tests/fuzz/fuzz.h"

#define LOOK_UPS 256
#define MOST_POSITIONS 32

static void look_up(struct go_pclntab *tables, uint64_t address)
{
    struct go_frame frame;
    if (go_pclntab_frame(tables, address, &frame))
        REQUIRE(strlen(frame.name) < SIZE_MAX / 2);
    struct go_position positions[MOST_POSITIONS];
    SCOPED(go_memo_deinit) struct go_memo memo = {0};
    const size_t count = go_pclntab_positions(tables, &memo, address, positions, MOST_POSITIONS);
    for (size_t i = 0; i < count; i++)
        REQUIRE(strlen(positions[i].function) + strlen(positions[i].file) < SIZE_MAX / 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(elf_file_close) struct elf_file *file = NULL;
    error_destroy(elf_file_open_memory(data, size, "input", &file));
    AUTO(go_pclntab_destroy) struct go_pclntab *tables = file ? go_pclntab_open(file) : NULL;
    for (uint64_t offset = 0, address; tables && offset < size / 2; offset += size / LOOK_UPS + 1)
        if (elf_file_address_of_offset(file, offset, &address))
            look_up(tables, address);
    return 0;
}

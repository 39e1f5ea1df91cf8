/* The input is a binary, for its symbols, CFI and exidx, whose last bytes are also the stack. */
#include "lib/elf/symbols.h"
#include "lib/unwind/module.h"
#include "tests/fuzz/fuzz.h"

#define STACK_SIZE 1024
#define STACK_ADDRESS 0x8000
#define CODE_SIZE 0x1000
#define WALKS 48

static bool locate(void *module, uint64_t address, struct unwind_place *place)
{
    *place = (struct unwind_place){address >> 12 & 1 ? NULL : module, address % CODE_SIZE};
    return address >> 13 & 1;
}

static void walk(struct unwind_module *module, struct cursor stack, uint64_t offset)
{
    const struct arch *arch = module_arch(module);
    uint64_t registers[64];
    for (size_t i = 0; i < COUNT_OF(registers); i++) {
        const uint8_t number =
            i < arch->perf_order.count ? arch->perf_order.numbers[i] : NO_REGISTER;
        const bool is_code = number != NO_REGISTER && (number == arch->pc || number == arch->link);
        registers[i] =
            is_code ? 2 * CODE_SIZE + offset + 4 * (number == arch->link) : STACK_ADDRESS;
    }
    const struct unwind_sample sample = {
        arch,
        UINT64_MAX,
        cursor_over(registers, sizeof registers, HOST_IS_BIG_ENDIAN),
        stack,
        locate,
        module,
        .goroutine = {STACK_ADDRESS, stack, offset & 2}};
    AUTO_FREE struct unwind_result *result = xmalloc(sizeof *result);
    unwind_stack(&sample, result);
    REQUIRE(result->count >= 1 && result->count <= LIMIT_UNWIND_FRAMES);
    module_return_kind(module, offset, offset & 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(elf_file_close) struct elf_file *file = NULL;
    error_destroy(elf_file_open_memory(data, size, "input", &file));
    if (!file || size < STACK_SIZE)
        return 0;
    AUTO(unwind_module_destroy) struct unwind_module *module = unwind_module_create(file, file);
    AUTO(elf_symbols_destroy) struct elf_symbols *symbols = elf_symbols_create(file, file);
    elf_file_fallback_id(file);
    const struct cursor stack = cursor_at(elf_file_bytes(file), size - STACK_SIZE);
    for (uint64_t i = 0; module_arch(module) && i < WALKS; i++) {
        const uint64_t offset = CODE_SIZE / 4 + 42 * i + data[size - 1];
        elf_symbols_find(symbols, offset);
        walk(module, stack, offset);
    }
    return 0;
}

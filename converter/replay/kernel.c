#include "converter/replay/kernel.h"

#include "lib/base/text.h"

#define ENTRY_TRAMPOLINE "__entry_SYSCALL_64_trampoline"
#define BPF_PREFIX "bpf_"

void kernel_map(struct recorded_kernel *kernel, struct memory_mapping mapping, const char *path)
{
    if (text_equals(path, ENTRY_TRAMPOLINE)) {
        /* A second view of kernel code, whose offset is the address of the first. */
        if (kernel->image.owner.segment)
            space_map(&kernel->modules, (struct region){mapping.start, mapping.end,
                                                        mapping.file_offset, kernel->image.owner});
    } else if (code_kind_of(path) == CODE_KERNEL) {
        /* This is what perf writes when the kernel hides its addresses. */
        if (mapping.start == mapping.end)
            mapping.end = UINT64_MAX;
        kernel->image = binaries_map(kernel->binaries, &mapping, path, NULL);
    } else {
        space_map(&kernel->modules, binaries_map(kernel->binaries, &mapping, path, NULL));
    }
}

static void map_generated(struct recorded_kernel *kernel, struct jit_entry function, bool is_bpf)
{
    const struct region *known = space_find(&kernel->modules, function.start);
    if (!known || known->owner.segment->binary->kind == CODE_KERNEL_OTHER)
        space_map(&kernel->modules,
                  binaries_map_named(kernel->binaries, is_bpf ? "[bpf]" : "[kernel]",
                                     function.start, function.end));
}

bool kernel_apply_symbol(struct recorded_kernel *kernel, const struct perf_record *record)
{
    struct string_pool *names = &kernel->store->names;
    struct kernel_symbol_record symbol;
    if (!record_parse_kernel_symbol(record, &symbol))
        return false;
    struct jit_entry function = {symbol.start, symbol.end};
    if (!symbol.is_removed)
        function.name = pool_intern_bytes(names, symbol.name.text, symbol.name.length);
    if (function.name)
        map_generated(kernel, function,
                      text_starts_with(pool_text(names, function.name), BPF_PREFIX));
    runtime_names_add(&kernel->names, kernel->store, function);
    return true;
}

void kernel_note_symbol(struct recorded_kernel *kernel, struct jit_entry function,
                        const char *module)
{
    const bool is_bpf = text_equals(module, "bpf");
    if (is_bpf || !kernel_region(kernel, function.start))
        map_generated(kernel, function, is_bpf);
    runtime_names_add(&kernel->names, kernel->store, function);
}

void kernel_deinit(struct recorded_kernel *kernel)
{
    space_deinit(&kernel->modules);
    runtime_names_deinit(&kernel->names);
}

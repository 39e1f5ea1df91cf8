#include "converter/replay/android.h"

#include <inttypes.h>

/* simpleperf makes up a mapping with this protection for each method that the JIT compiles. */
#define PROTECTION_JIT_METHOD 0x4000
#define JIT_MAPPING "[jit]"

static bool holds_bytecode(const struct carried_file *file, const char *path)
{
    static const char *const endings[] = {".dex", ".vdex", ".jar", ".apk", ".zip"};
    if (file && file->kind == CARRIED_DEX)
        return true;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(path, endings[i]))
            return true;
    return text_starts_with(path, "[anon:dalvik-") && (strstr(path, "dex") || strstr(path, "DEX"));
}

/* The names stay with the region, so they follow a fork, and end when the address is used again. */
static void map_listed(struct recorded_code *code, struct process *process, const char *name,
                       const struct memory_mapping *mapping, const struct carried_file *file)
{
    space_map(&process->space, binaries_map_listed(&code->binaries, mapping, name, file));
}

void android_map_perf_map(struct recorded_code *code, struct process *process)
{
    if (map_put(&code->perf_maps_sought, process->pid, code))
        return;
    AUTO_FREE char *path = xasprintf("perf-%" PRIu32 ".map", process->pid);
    const struct carried_file *file = carried_names_file(&code->facts->simpleperf.names, path);
    if (!file || file->kind != CARRIED_PERF_MAP)
        return;
    vec_each (symbol, &file->symbols) {
        const struct memory_mapping range = {symbol->start,
                                             end_of_range(symbol->start, symbol->size)};
        const struct region *known = space_find(&process->space, symbol->start);
        if (!known || known->owner.segment->binary->kind == CODE_ANONYMOUS)
            map_listed(code, process, JIT_MAPPING, &range, file);
    }
}

bool android_map(struct recorded_code *code, struct process *process,
                 const struct task_change *change)
{
    const struct memory_mapping *mapping = &change->mapping;
    const struct carried_file *file =
        carried_names_file(&code->facts->simpleperf.names, change->text);
    if (mapping->protection & PROTECTION_JIT_METHOD)
        map_listed(code, process, JIT_MAPPING, mapping, file);
    else if (!(mapping->protection & PROTECTION_EXECUTE) && holds_bytecode(file, change->text))
        map_listed(code, process, change->text, mapping, file);
    else
        return false;
    return true;
}

struct memory_mapping android_kernel_mapping(struct memory_mapping mapping, const char *path)
{
    /* perf gives the address of the symbol in the mapping's name as its offset. */
    if (text_equals(path, KERNEL_MAPPING_PREFIX "_stext") && !mapping.file_offset)
        mapping.file_offset = mapping.start;
    return mapping;
}

static uint64_t symbol_address(const struct carried_file *file, const struct code_segment *segment,
                               uint64_t offset)
{
    if (file->kind != CARRIED_ELF && file->kind != CARRIED_MODULE)
        return offset;
    if (segment->binary->kind == CODE_ANONYMOUS)
        return offset;
    return offset - (file->has_code_offset ? file->code_offset : segment->offset) +
           file->code_address;
}

struct text_span android_name_frame(const struct carried_names *names,
                                    const struct code_segment *segment, uint64_t offset)
{
    const struct recorded_binary *binary = segment->binary;
    const bool is_listed_by_path =
        binary->kind != CODE_ANONYMOUS && binary->kind != CODE_KERNEL && !binary->is_superseded;
    const struct carried_file *file =
        is_listed_by_path ? carried_names_file(names, binary->path) : binary->listing;
    const struct text_span name =
        carried_names_find(names, file, file ? symbol_address(file, segment, offset) : 0);
    if (name.length || (binary->kind != CODE_KERNEL && binary->kind != CODE_KERNEL_MODULE))
        return name;
    return carried_names_find(names, names->kernel, offset + segment->latest_bias);
}

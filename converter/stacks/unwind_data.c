#include "converter/stacks/unwind_data.h"

#include "lib/elf/identity.h"
#include "lib/kernel/host.h"

struct elf_file *unwind_data_local_vdso(struct recorded_system *system,
                                        struct recorded_binary *binary)
{
    AUTO(elf_file_close)
    struct elf_file *vdso = text_equals(binary->path, "[vdso]") ? host_vdso() : NULL;
    if (!vdso || binary->is_low_vdso != (elf_file_word_size(vdso) == 4))
        return NULL;
    const char *recorded = identify(&system->resolver, binary).gnu;
    const char *own = elf_file_build_id(vdso);
    const bool is_same =
        recorded ? own && build_id_matches(recorded, own) : system_is_this_one(system);
    return is_same ? TAKE(vdso) : NULL;
}

static struct binary_files find_files(struct recorded_system *system,
                                      const struct code_segment *segment,
                                      enum binary_purpose purpose)
{
    struct recorded_binary *binary = segment->binary;
    struct binary_files files = {0};
    if (binary->kind == CODE_VDSO)
        files.code = unwind_data_local_vdso(system, binary);
    if (files.code || !system->options->finder)
        return files;
    const struct binary_id id = identify(&system->resolver, binary);
    const struct binary_query query = {.purpose = purpose,
                                       .path = binary->path,
                                       .id = id,
                                       .architecture = system->facts->architecture,
                                       .offset = segment->offset,
                                       .size = segment->end - segment->offset,
                                       .start = segment->offset + segment->first_bias};
    return finder_find(system->options->finder, &query);
}

struct unwind_module *unwind_data_open(struct recorded_system *system,
                                       const struct code_segment *segment,
                                       enum binary_purpose purpose)
{
    struct recorded_binary *binary = segment->binary;
    binary->has_opened = true;
    if (binary->has_runtime_names && binary->kind != CODE_VDSO)
        return NULL;
    SCOPED(binary_files_deinit) struct binary_files files = find_files(system, segment, purpose);
    binary->code = files.code ? elf_file_retain(files.code) : NULL;
    binary->module = binary->kind == CODE_VDSO && !files.code
                         ? unwind_module_create_missing_vdso()
                         : unwind_module_create(files.code, files.debug);
    return binary->module;
}

void unwind_data_release_pages(const struct recorded_system *system)
{
    vec_each (binary, &system->binaries.list)
        if ((*binary)->code)
            elf_file_release_pages((*binary)->code);
}

#include "converter/import/tables.h"

#include "lib/elf/identity.h"
#include "lib/names/host.h"

struct elf_file *tables_local_vdso(struct machine *machine, struct binary *binary)
{
    AUTO(elf_file_close)
    struct elf_file *vdso = text_equals(binary->path, "[vdso]") ? host_vdso() : NULL;
    if (!vdso || binary->is_low_vdso != (elf_file_word_size(vdso) == 4))
        return NULL;
    const char *recorded = identify(&machine->identifier, binary).build_id;
    const char *own = elf_file_build_id(vdso);
    const bool is_same =
        recorded ? own && build_id_matches(recorded, own) : machine_is_this_one(machine);
    return is_same ? TAKE(vdso) : NULL;
}

static struct binary_files find_files(struct machine *machine, const struct segment *segment,
                                      enum binary_purpose purpose)
{
    struct binary *binary = segment->binary;
    struct binary_files files = {0};
    if (binary->kind == CODE_VDSO)
        files.code = tables_local_vdso(machine, binary);
    if (files.code || !machine->options->finder)
        return files;
    const struct binary_id id = identify(&machine->identifier, binary);
    const struct binary_query query = {.purpose = purpose,
                                       .path = binary->path,
                                       .build_id = id.build_id,
                                       .fallback_id = id.fallback_id,
                                       .architecture = machine->facts->architecture,
                                       .offset = segment->offset,
                                       .size = segment->end - segment->offset,
                                       .start = segment->offset + segment->first_bias};
    return finder_find(machine->options->finder, &query);
}

struct unwind_module *tables_open(struct machine *machine, const struct segment *segment,
                                  enum binary_purpose purpose)
{
    struct binary *binary = segment->binary;
    binary->has_opened = true;
    if (binary->has_runtime_names && binary->kind != CODE_VDSO)
        return NULL;
    SCOPED(binary_files_deinit) struct binary_files files = find_files(machine, segment, purpose);
    binary->code = files.code ? elf_file_retain(files.code) : NULL;
    binary->module = binary->kind == CODE_VDSO && !files.code
                         ? unwind_module_create_missing_vdso()
                         : unwind_module_create(files.code, files.debug);
    return binary->module;
}

void tables_release_pages(const struct machine *machine)
{
    vec_each (binary, &machine->binaries.list)
        if ((*binary)->code)
            elf_file_release_pages((*binary)->code);
}

#include "record/tasks/resident.h"

#include "lib/elf/needed.h"

static bool is_called(const struct live_binary *binary, const char *needed)
{
    const char *soname = binary->file.elf ? elf_file_soname(binary->file.elf) : NULL;
    return text_equals(path_base_name(needed), soname ? soname : path_base_name(binary->path));
}

/* NULL unless there is exactly one: a namesake may be a plug-in. */
static struct live_binary *find_library(const struct address_space *space, const char *needed)
{
    struct live_binary *found = NULL;
    space_each (region, space) {
        struct live_binary *binary = region->owner.binary;
        if (binary->kind != BINARY_FILE || binary == found || !is_called(binary, needed))
            continue;
        if (found)
            return NULL;
        found = binary;
    }
    return found;
}

struct map resident_binaries(const struct address_space *space, const char *program_path)
{
    struct map resident = {0};
    SCOPED(text_list_deinit) text_list needed = {0};
    space_each (region, space) {
        struct live_binary *binary = region->owner.binary;
        if (text_equals(binary->path, program_path) &&
            !map_put(&resident, (uintptr_t)binary, binary) && binary->file.elf)
            elf_file_list_needed(binary->file.elf, &needed);
    }
    SCOPED(pool_deinit) struct string_pool sought = {0};
    for (size_t i = 0; i < needed.count; i++) {
        const size_t known_count = pool_count(&sought);
        struct live_binary *binary = pool_intern(&sought, needed.items[i]) == known_count
                                         ? find_library(space, needed.items[i])
                                         : NULL;
        if (binary && !map_put(&resident, (uintptr_t)binary, binary) && binary->file.elf)
            elf_file_list_needed(binary->file.elf, &needed);
    }
    return resident;
}

#include "lib/elf/needed.h"

#include "lib/elf/entries.h"

#define MOST_NEEDED 4096

static const char *dynamic_string(const struct elf_file *file, uint64_t offset)
{
    struct cursor names =
        cursor_at(elf_file_bytes_at(file, dynamic_value(file, DT_STRTAB)), offset);
    return cursor_string(&names);
}

void elf_file_list_needed(const struct elf_file *file, text_list *names)
{
    struct cursor entries = dynamic_entries(file);
    for (GElf_Dyn entry; dynamic_entry_read(&entries, elf_file_word_size(file), &entry);)
        if (entry.d_tag == DT_NEEDED && names->count < MOST_NEEDED)
            vec_push(names, xstrdup(dynamic_string(file, entry.d_un.d_val)));
}

const char *elf_file_soname(const struct elf_file *file)
{
    const uint64_t offset = dynamic_value(file, DT_SONAME);
    return offset ? dynamic_string(file, offset) : NULL;
}

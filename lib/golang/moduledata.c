/*
 * runtime.moduledata, which alone tells where the code starts and where the inline trees are. A
 * stripped program has no symbol for it, but its first word points to the tables' header.
 */
#include "lib/elf/entries.h"
#include "lib/golang/layout.h"

/* Positions in moduledata, in words. Releases add fields before `gofunc`, so it is probed for. */
#define FIELD_NAMES 1
#define FIELD_END_OF_FUNCTIONS 21
#define FIELD_TEXT 22
#define FIELD_FUNCTION_DATA_1_18 38
#define FIELD_FUNCTION_DATA_1_20 40
#define MOST_ADDED_FIELDS 8

#define PROBED_FUNCTIONS 32
#define MOST_TEXT_PIECES 256

/* lld leaves a pointer 0 in the file, with its value in a relocation. Matches on either part. */
static bool find_relocation(const struct go_pclntab *tables, struct relocation *wanted)
{
    struct elf_section section;
    if (!elf_file_section(tables->file, ".rela.dyn", &section) &&
        !elf_file_section(tables->file, ".rela", &section))
        return false;
    struct relocation entry;
    while (relocation_read(&section.bytes, tables->word_size, SHT_RELA, &entry)) {
        if (wanted->offset ? entry.offset == wanted->offset : entry.addend == wanted->addend) {
            *wanted = entry;
            return true;
        }
    }
    return false;
}

static uint64_t number_field(const struct go_pclntab *tables, uint64_t start, uint64_t field)
{
    struct cursor bytes = elf_file_bytes_at(tables->file, start + field * tables->word_size);
    return cursor_word(&bytes, tables->word_size);
}

static uint64_t pointer_field(const struct go_pclntab *tables, uint64_t start, uint64_t field)
{
    const uint64_t stored = number_field(tables, start, field);
    struct relocation relocation = {.offset = start + field * tables->word_size};
    return !stored && find_relocation(tables, &relocation) ? relocation.addend : stored;
}

struct elf_section go_moduledata_section(struct elf_file *file)
{
    struct elf_section section;
    const bool is_found = elf_file_section(file, ".go.module", &section) ||
                          elf_file_section(file, ".noptrdata", &section);
    return is_found ? section : (struct elf_section){0};
}

/* Among `bytes`, which are at `address`. */
static uint64_t search_for_module(const struct go_pclntab *tables, struct cursor bytes,
                                  uint64_t address, uint64_t names)
{
    for (; bytes.left; address += tables->word_size)
        if (cursor_word(&bytes, tables->word_size) == tables->address &&
            number_field(tables, address, FIELD_NAMES) == names)
            return address;
    return 0;
}

static uint64_t search_writable_segments(const struct go_pclntab *tables, uint64_t names)
{
    size_t count, allowance = elf_file_bytes(tables->file).left;
    const GElf_Phdr *segments = elf_file_segments(tables->file, &count);
    uint64_t module = 0;
    for (size_t i = count; !module && i-- > 0;) {
        if (segments[i].p_type != PT_LOAD || !(segments[i].p_flags & PF_W))
            continue;
        const uint64_t address = (segments[i].p_vaddr + 7) & ~UINT64_C(7);
        struct cursor bytes = elf_file_bytes_at(tables->file, address);
        bytes.left = MIN_OF(bytes.left, allowance);
        allowance -= bytes.left;
        module = search_for_module(tables, bytes, address, names);
    }
    return module;
}

static uint64_t find_module(const struct go_pclntab *tables)
{
    const struct cursor header = elf_file_bytes_at(tables->file, tables->address);
    const uint64_t names =
        tables->address + ((uintptr_t)tables->names.next - (uintptr_t)header.next);
    const struct elf_section usual = go_moduledata_section(tables->file);
    uint64_t module = search_for_module(tables, usual.bytes, usual.address, names);
    if (module || (module = search_writable_segments(tables, names)))
        return module;
    struct relocation relocation = {.addend = tables->address};
    return find_relocation(tables, &relocation) &&
                   pointer_field(tables, relocation.offset, FIELD_NAMES) == names
               ? relocation.offset
               : 0;
}

/* Whether `function_data` holds the inline trees that the first few functions expect. */
static bool has_sound_trees(const struct go_pclntab *tables)
{
    unsigned probed = 0, plausible = 0;
    for (uint32_t i = 0; i < tables->function_count && probed < PROBED_FUNCTIONS; i++) {
        struct go_function function;
        struct go_inlined_call call;
        if (!go_function_read(tables, i, &function) || !function.inline_table)
            continue;
        if (!go_inlined_call_read(tables, &function, 0, &call))
            return false;
        probed++;
        plausible += call.name != (const char *)tables->names.next; /* Zeros give that name. */
    }
    return plausible > probed / 2;
}

/* Reads `textsectmap`, a slice that comes soon after `gofunc`. */
static void read_text_pieces(struct go_pclntab *tables, uint64_t module, unsigned first_field)
{
    for (unsigned field = first_field; field < first_field + MOST_ADDED_FIELDS; field++) {
        const uint64_t count = number_field(tables, module, field + 1);
        if (!count || count > MOST_TEXT_PIECES || count != number_field(tables, module, field + 2))
            continue;
        const uint64_t pieces = pointer_field(tables, module, field);
        for (uint64_t i = 0; i < count; i++)
            vec_push(&tables->text, (struct go_text_piece){
                                        number_field(tables, pieces, i * 3),
                                        number_field(tables, pieces, i * 3 + 1),
                                        pointer_field(tables, pieces, i * 3 + 2),
                                    });
        return;
    }
}

void go_moduledata_read(struct go_pclntab *tables)
{
    const uint64_t module = find_module(tables);
    if (!module)
        return;
    const unsigned first =
        tables->format >= GO_1_20 ? FIELD_FUNCTION_DATA_1_20 : FIELD_FUNCTION_DATA_1_18;
    unsigned field = first;
    for (; field <= first + MOST_ADDED_FIELDS; field++) {
        tables->function_data =
            elf_file_bytes_at(tables->file, pointer_field(tables, module, field));
        if (has_sound_trees(tables))
            break;
        tables->function_data = (struct cursor){0};
    }

    const uint64_t text = pointer_field(tables, module, FIELD_TEXT);
    const uint64_t size = go_function_key(tables, tables->function_count);
    tables->text.count = 0;
    if (pointer_field(tables, module, FIELD_END_OF_FUNCTIONS) == text + size)
        vec_push(&tables->text, (struct go_text_piece){0, size, text});
    else
        read_text_pieces(tables, module, field + 1);
}

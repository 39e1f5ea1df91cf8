#include "lib/unwind/bounds.h"

#include <dwarf.h>

#include "lib/unwind/exidx.h"

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

/* libdw gives the bounds of one row of a function's table, and not of the function. */
struct eh_table {
    struct elf_section section;
    unsigned word_size;
};

static uint64_t read_number(struct cursor *bytes, uint8_t encoding, unsigned word_size)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return cursor_word(bytes, word_size);
    case DW_EH_PE_udata4:
        return cursor_u32(bytes);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(bytes);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(bytes);
    default:
        bytes->overrun = true;
        return 0;
    }
}

static uint64_t read_address(struct cursor *bytes, uint8_t encoding, struct eh_table table)
{
    const uint64_t here =
        table.section.address + (uint64_t)(bytes->next - table.section.bytes.next);
    const uint64_t number = read_number(bytes, encoding, table.word_size);
    bytes->overrun |= (encoding & BASE_MASK) > DW_EH_PE_pcrel;
    return (encoding & BASE_MASK) == DW_EH_PE_pcrel ? here + number : number;
}

/* Without section headers, the table's index still points to it. */
static struct eh_table find_table(struct elf_file *code)
{
    struct eh_table table = {.word_size = elf_file_word_size(code)};
    if (elf_file_section(code, ".eh_frame", &table.section))
        return table;
    size_t count;
    const GElf_Phdr *segments = elf_file_segments(code, &count);
    for (size_t i = 0; i < count; i++) {
        const struct eh_table index = {
            {elf_file_bytes_at(code, segments[i].p_vaddr), segments[i].p_vaddr}, table.word_size};
        struct cursor header = cursor_at(index.section.bytes, 1), pointer = cursor_at(header, 3);
        if (segments[i].p_type != PT_GNU_EH_FRAME || !pointer.left)
            continue;
        const uint64_t address = read_address(&pointer, cursor_u8(&header), index);
        return (struct eh_table){{elf_file_bytes_at(code, address), address}, table.word_size};
    }
    return (struct eh_table){0};
}

/* Of the addresses in a CIE's FDEs. Compilers put it last in the augmentation data. */
static uint8_t encoding_of(struct cursor cie)
{
    cursor_skip(&cie, 2 * sizeof(uint32_t) + 1);
    const char *augmentation = cursor_string(&cie);
    const char *letter = augmentation ? strchr(augmentation, 'R') : NULL;
    if (!letter)
        return DW_EH_PE_absptr;
    for (int i = 0; i < 3; i++)
        cursor_varint(&cie);
    cursor_skip(&cie, cursor_varint(&cie) - 1);
    const uint8_t encoding = cursor_u8(&cie);
    return cie.overrun || strpbrk(letter, "PL") ? DW_EH_PE_omit : encoding;
}

static void cover(bounded_address_list *list, uint64_t start, uint64_t end)
{
    size_t i = start ? vec_count_up_to(list, address, start - 1) : list->count;
    /* Stopping at the first that is taken keeps overlapping entries from taking long. */
    for (; i < list->count && list->items[i].address < end && !list->items[i].end; i++) {
        list->items[i].start = start;
        list->items[i].end = end;
    }
}

static void scan_eh_frame(struct eh_table table, bounded_address_list *list)
{
    struct cursor rest = table.section.bytes;
    uint64_t known_cie = UINT64_MAX;
    uint8_t encoding = DW_EH_PE_omit;
    for (uint32_t length; (length = cursor_u32(&rest));) {
        const uint64_t position = table.section.bytes.left - rest.left;
        struct cursor entry = cursor_take(&rest, length);
        const uint32_t distance = cursor_u32(&entry);
        if (!distance || !entry.left)
            continue;
        if (position - distance != known_cie)
            encoding = encoding_of(cursor_at(table.section.bytes, known_cie = position - distance));
        const uint64_t start = read_address(&entry, encoding, table);
        const uint64_t size = read_number(&entry, encoding, table.word_size);
        if (!entry.overrun)
            cover(list, start, start + size);
    }
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(((const struct bounded_address *)a)->address,
                   ((const struct bounded_address *)b)->address);
}

void bounds_find(struct elf_file *code, bounded_address_list *list)
{
    if (!list->count)
        return;
    vec_sort(list, compare_addresses);
    scan_eh_frame(find_table(code), list);
    const struct elf_section index = exidx_find(code);
    vec_each (item, list)
        if (!item->end)
            exidx_bounds(index, item->address, &item->start, &item->end);
    elf_file_release_pages(code);
}

bool bounds_may_be_found(struct elf_file *code)
{
    return find_table(code).section.bytes.left || exidx_find(code).bytes.left;
}

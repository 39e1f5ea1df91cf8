/* Finding the tables in a file, and reading their header and records. */
#include "lib/golang/layout.h"

#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define MOST_HEADER_BYTES 256

static const uint32_t magic_numbers[] = {
    [GO_1_2] = 0xfffffffb, [GO_1_16] = 0xfffffffa, [GO_1_18] = 0xfffffff0, [GO_1_20] = 0xfffffff1};

static unsigned key_size(const struct go_pclntab *tables)
{
    return tables->format >= GO_1_18 ? 4 : tables->word_size;
}

uint64_t go_function_key(const struct go_pclntab *tables, uint32_t index)
{
    struct cursor key = cursor_at(tables->index, (uint64_t)index * 2 * key_size(tables));
    return cursor_word(&key, key_size(tables));
}

static const char *name_at(const struct go_pclntab *tables, uint32_t offset)
{
    struct cursor name = cursor_at(tables->names, offset);
    return cursor_string(&name);
}

static void read_inline_references(struct cursor lists, uint32_t table_count, uint8_t data_count,
                                   struct go_function *function)
{
    if (table_count <= PCDATA_INLINE_INDEX || data_count <= FUNCDATA_INLINE_TREE)
        return;
    struct cursor table = cursor_at(lists, PCDATA_INLINE_INDEX * 4);
    struct cursor tree = cursor_at(lists, ((uint64_t)table_count + FUNCDATA_INLINE_TREE) * 4);
    function->inline_tree = cursor_u32(&tree);
    if (!tree.overrun && function->inline_tree != UINT32_MAX)
        function->inline_table = cursor_u32(&table);
}

bool go_function_read(const struct go_pclntab *tables, uint32_t index, struct go_function *function)
{
    const unsigned size = key_size(tables);
    struct cursor entry = cursor_at(tables->index, (uint64_t)index * 2 * size);
    const uint64_t key = cursor_word(&entry, size);
    struct cursor record = cursor_at(tables->records, cursor_word(&entry, size));
    *function = (struct go_function){.size = cursor_word(&entry, size) - key};
    if (cursor_word(&record, size) != key)
        return false;
    function->name = name_at(tables, cursor_u32(&record));
    cursor_skip(&record, 8); /* The size of the arguments, and where deferred calls return. */
    function->sp_table = cursor_u32(&record);
    function->file_table = cursor_u32(&record);
    function->line_table = cursor_u32(&record);
    const uint32_t table_count = cursor_u32(&record);
    if (tables->format >= GO_1_16) {
        function->first_unit_file = cursor_u32(&record);
        function->start_line = tables->format >= GO_1_20 ? cursor_u32(&record) : 0;
        cursor_skip(&record, 1);
        function->flags = cursor_u8(&record);
        cursor_skip(&record, 1);
        const uint8_t data_count = cursor_u8(&record);
        if (tables->format >= GO_1_18)
            read_inline_references(record, table_count, data_count, function);
    }
    return !entry.overrun && !record.overrun && *function->name;
}

bool go_inlined_call_read(const struct go_pclntab *tables, const struct go_function *function,
                          uint32_t index, struct go_inlined_call *call)
{
    const bool is_short = tables->format >= GO_1_20;
    const uint64_t offset = function->inline_tree + (uint64_t)index * (is_short ? 16 : 20);
    struct cursor record = cursor_at(tables->function_data, offset + (is_short ? 4 : 12));
    const uint32_t name = cursor_u32(&record);
    call->name = name_at(tables, name);
    call->call_offset = cursor_u32(&record);
    call->start_line = is_short ? cursor_u32(&record) : 0;
    const bool starts_a_name = name == 0 || !*name_at(tables, name - 1);
    return !record.overrun && *call->name && starts_a_name && call->call_offset < function->size;
}

static struct cursor next_part(const struct go_pclntab *tables, struct cursor whole,
                               struct cursor *header)
{
    return cursor_at(whole, cursor_word(header, tables->word_size));
}

static void locate_parts(struct go_pclntab *tables, struct cursor whole, struct cursor header)
{
    if (tables->format == GO_1_2) {
        tables->index = header;
        tables->records = tables->names = tables->file_names = tables->value_tables = whole;
        cursor_skip(&header, ((uint64_t)tables->function_count * 2 + 1) * tables->word_size);
        tables->unit_files = cursor_at(whole, cursor_u32(&header));
        return;
    }
    cursor_skip(&header, tables->word_size); /* The number of files. */
    const uint64_t text = tables->format >= GO_1_18 ? cursor_word(&header, tables->word_size) : 0;
    tables->names = next_part(tables, whole, &header);
    tables->unit_files = next_part(tables, whole, &header);
    tables->file_names = next_part(tables, whole, &header);
    tables->value_tables = next_part(tables, whole, &header);
    tables->index = tables->records = next_part(tables, whole, &header);
    /* Go 1.26 leaves the address out, and so does lld in a position-independent program. */
    if (text)
        vec_push(&tables->text, (struct go_text_piece){0, UINT32_MAX, text});
}

static bool read_header(struct go_pclntab *tables, struct cursor whole, uint64_t address)
{
    struct cursor header = whole;
    const uint32_t magic = cursor_u32(&header);
    size_t format = 0;
    while (format < COUNT_OF(magic_numbers) && magic_numbers[format] != magic)
        format++;
    if (format == COUNT_OF(magic_numbers) || cursor_u16(&header) != 0)
        return false;
    tables->format = (enum go_format)format;
    tables->address = address;
    tables->instruction_size = cursor_u8(&header);
    tables->word_size = cursor_u8(&header);
    const uint64_t count = cursor_word(&header, tables->word_size);
    if (tables->word_size != elf_file_word_size(tables->file) || !tables->instruction_size ||
        !count || count > MIN_OF(whole.left / 8, INT32_MAX))
        return false;
    tables->function_count = (uint32_t)count;
    tables->text.count = 0;
    locate_parts(tables, whole, header);
    struct go_function last;
    return go_function_read(tables, tables->function_count - 1, &last);
}

/*
 * An external linker may merge the tables into a section of tens of megabytes. The small one with
 * moduledata has a pointer to them, and then a slice of the names that closely follow their header.
 */
static bool search_by_module(struct go_pclntab *tables)
{
    const struct cursor data = go_moduledata_section(tables->file).bytes;
    const unsigned word_size = elf_file_word_size(tables->file);
    for (size_t offset = 0; offset < data.left; offset += word_size) {
        struct cursor fields = cursor_at(data, offset);
        const uint64_t header = cursor_word(&fields, word_size);
        const uint64_t distance = cursor_word(&fields, word_size) - header;
        const uint64_t length = cursor_word(&fields, word_size);
        if (distance && distance <= MOST_HEADER_BYTES &&
            length == cursor_word(&fields, word_size) &&
            read_header(tables, elf_file_bytes_at(tables->file, header), header))
            return true;
    }
    return false;
}

/* lld leaves that pointer to a relocation, and sstrip leaves no sections. */
static bool search_segments(struct go_pclntab *tables)
{
    size_t count;
    const GElf_Phdr *segments = elf_file_segments(tables->file, &count);
    size_t allowance = elf_file_bytes(tables->file).left;
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        const uint64_t address = (segments[i].p_vaddr + 3) & ~UINT64_C(3);
        const struct cursor whole = elf_file_bytes_at(tables->file, address);
        const size_t size = MIN_OF(whole.left, allowance);
        allowance -= size;
        struct cursor words = cursor_over(whole.next, size, whole.big_endian);
        for (size_t offset = 0; words.left >= 4; offset += 4)
            if (cursor_u32(&words) >> 4 == 0xfffffff &&
                read_header(tables, cursor_at(whole, offset), address + offset))
                return true;
    }
    return false;
}

/* By its contents, since llvm-strip garbles the names of a Go program's sections. */
static bool has_go_note(struct elf_file *file)
{
    for (size_t i = 1; i < elf_file_section_count(file); i++) {
        if (elf_file_section_header(file, i)->sh_type != SHT_NOTE)
            continue;
        struct cursor owner = cursor_at(elf_file_section_bytes(file, i), sizeof(Elf32_Nhdr));
        if (strcmp(cursor_string(&owner), "Go") == 0)
            return true;
    }
    return false;
}

static bool find_header(struct go_pclntab *tables)
{
    struct elf_file *file = tables->file;
    struct elf_section section;
    if ((elf_file_section(file, ".gopclntab", &section) ||
         elf_file_section(file, ".data.rel.ro.gopclntab", &section)) &&
        read_header(tables, section.bytes, section.address))
        return true;
    const bool may_be_go = elf_file_section_count(file) == 0 ||
                           elf_file_has_section(file, ".go.buildinfo") || has_go_note(file) ||
                           elf_file_has_section(file, ".noptrdata");
    if (!may_be_go)
        return false;
    if (search_by_module(tables))
        return true;
    const bool is_found = search_segments(tables);
    elf_file_release_pages(file);
    return is_found;
}

struct go_pclntab *go_pclntab_open(struct elf_file *file)
{
    if (!file || !elf_file_has_code(file))
        return NULL;
    AUTO(go_pclntab_destroy) struct go_pclntab *tables = NEW(struct go_pclntab);
    tables->file = elf_file_retain(file);
    if (!find_header(tables))
        return NULL;
    if (tables->format >= GO_1_18)
        go_moduledata_read(tables);
    else
        vec_push(&tables->text, (struct go_text_piece){0, UINT64_MAX, 0});
    return tables->text.count ? TAKE(tables) : NULL;
}

void go_pclntab_destroy(struct go_pclntab *tables)
{
    if (!tables)
        return;
    vec_free(&tables->text);
    elf_file_close(tables->file);
    free(tables);
}

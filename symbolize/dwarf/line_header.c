/* A line table's header: its parameters, directories and files. */
#include <dwarf.h>

#include "lib/base/directory.h"
#include "lib/base/limits.h"
#include "symbolize/dwarf/lines.h"

#define LENGTH_OF_64_BIT_FORMAT 0xffffffff

struct header {
    struct cursor bytes;
    unsigned offset_size;
    const struct debug_sections *sections;
};

struct field {
    uint64_t number;
    const char *text;
};

static const char *string_at(struct header *header, enum debug_section section)
{
    struct cursor text = cursor_at(header->sections->bytes[section],
                                   cursor_word(&header->bytes, header->offset_size));
    return cursor_string(&text);
}

static struct field read_field(struct header *header, uint64_t form)
{
    struct cursor *bytes = &header->bytes;
    switch (form) {
    case DW_FORM_string:
        return (struct field){.text = cursor_string(bytes)};
    case DW_FORM_line_strp:
        return (struct field){.text = string_at(header, DEBUG_LINE_STR)};
    case DW_FORM_strp:
        return (struct field){.text = string_at(header, DEBUG_STR)};
    case DW_FORM_udata:
        return (struct field){cursor_varint(bytes)};
    case DW_FORM_data1:
        return (struct field){cursor_u8(bytes)};
    case DW_FORM_data2:
        return (struct field){cursor_u16(bytes)};
    case DW_FORM_data4:
        return (struct field){cursor_u32(bytes)};
    case DW_FORM_data8:
        return (struct field){cursor_u64(bytes)};
    case DW_FORM_data16:
        cursor_skip(bytes, 16);
        return (struct field){0};
    case DW_FORM_block:
        cursor_skip(bytes, cursor_varint(bytes));
        return (struct field){0};
    default:
        cursor_skip(bytes, UINT64_MAX);
        return (struct field){0};
    }
}

/* DWARF 5: pairs of a field's meaning and form, and then entries that have those fields. */
static void read_described_list(struct header *header, line_file_list *list)
{
    const unsigned field_count = cursor_u8(&header->bytes);
    const struct cursor description = header->bytes;
    for (unsigned i = 0; i < 2 * field_count; i++)
        cursor_varint(&header->bytes);
    const uint64_t count = cursor_varint(&header->bytes);
    if (count > MIN_OF(header->bytes.left, LIMIT_SOURCE_FILES))
        cursor_skip(&header->bytes, UINT64_MAX);
    for (uint64_t i = 0; i < count && !header->bytes.overrun; i++) {
        struct line_file entry = {.name = ""};
        struct cursor fields = description;
        for (unsigned j = 0; j < field_count; j++) {
            const uint64_t meaning = cursor_varint(&fields);
            const struct field field = read_field(header, cursor_varint(&fields));
            if (meaning == DW_LNCT_path && field.text)
                entry.name = field.text;
            else if (meaning == DW_LNCT_directory_index)
                entry.directory = field.number;
        }
        vec_push(list, entry);
    }
}

/* Before DWARF 5, both lists count from 1 and end with an empty name. */
static void read_plain_lists(struct cursor *bytes, struct line_table *table)
{
    vec_push(&table->directories, (struct line_file){.name = table->unit_directory});
    vec_push(&table->files, (struct line_file){.name = ""});
    for (const char *name;
         *(name = cursor_string(bytes)) && table->directories.count < LIMIT_SOURCE_FILES;)
        vec_push(&table->directories, (struct line_file){.name = name});
    for (const char *name;
         *(name = cursor_string(bytes)) && table->files.count < LIMIT_SOURCE_FILES;) {
        vec_push(&table->files, (struct line_file){name, cursor_varint(bytes)});
        cursor_varint(bytes); /* Its time. */
        cursor_varint(bytes); /* Its size. */
    }
}

static void read_parameters(struct cursor *bytes, struct line_table *table)
{
    table->instruction_size = cursor_u8(bytes);
    /* Operations per instruction, which only VLIW has, and whether a row starts a statement. */
    cursor_skip(bytes, table->version >= 4 ? 2 : 1);
    const int line_base = cursor_u8(bytes);
    table->line_base = line_base < 128 ? line_base : line_base - 256;
    table->line_range = cursor_u8(bytes);
    table->opcode_base = cursor_u8(bytes);
    table->operand_counts = cursor_bytes(bytes, (uint64_t)table->opcode_base - 1);
}

bool line_table_read(const struct debug_sections *sections, Dwarf_Die *unit,
                     struct line_table *table)
{
    const char *directory = die_text(unit, DW_AT_comp_dir);
    *table = (struct line_table){.unit_directory = directory ? directory : ""};
    if (!dwarf_hasattr(unit, DW_AT_stmt_list) || !sections->bytes[DEBUG_LINE].left)
        return true;
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return false;
    struct cursor rest = cursor_at(sections->bytes[DEBUG_LINE], offset);
    const uint32_t length = cursor_u32(&rest);
    struct header header = {.offset_size = length == LENGTH_OF_64_BIT_FORMAT ? 8 : 4,
                            .sections = sections};
    struct cursor whole = cursor_take(&rest, header.offset_size == 8 ? cursor_u64(&rest) : length);
    table->version = cursor_u16(&whole);
    if (table->version >= 5)
        cursor_skip(&whole, 2); /* The sizes of an address and of a segment selector. */
    header.bytes = cursor_take(&whole, cursor_word(&whole, header.offset_size));
    read_parameters(&header.bytes, table);
    if (table->version >= 5) {
        read_described_list(&header, &table->directories);
        read_described_list(&header, &table->files);
    } else {
        read_plain_lists(&header.bytes, table);
    }
    if (header.bytes.overrun || table->version < 2 || table->version > 5 || !table->line_range) {
        table->files.count = 0;
        return false;
    }
    table->program = whole;
    return true;
}

void line_table_deinit(struct line_table *table)
{
    vec_free(&table->directories);
    vec_free(&table->files);
}

static char *under(const char *directory, const char *path)
{
    return path[0] == '/' || !*directory ? xstrdup(path) : path_join(directory, path);
}

const char *line_table_path(struct line_table *table, uint32_t file, struct frame_store *store)
{
    struct line_file *entry = file < table->files.count ? &table->files.items[file] : NULL;
    if (!entry || !*entry->name)
        return "";
    if (!entry->path) {
        const bool is_listed = entry->directory < table->directories.count;
        const char *directory = is_listed ? table->directories.items[entry->directory].name : "";
        /* Directory 0 is the unit's own. */
        const bool is_whole = entry->directory == 0 && *directory;
        AUTO_FREE char *partial = under(directory, entry->name);
        AUTO_FREE char *path = under(is_whole ? "" : table->unit_directory, partial);
        entry->path = frame_store_text(store, path);
    }
    return entry->path;
}

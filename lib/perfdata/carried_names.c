#include "lib/perfdata/carried_names.h"

#include "lib/base/hash.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

/* The field numbers of simpleperf's FileFeature message, and of those inside it. */
enum {
    FILE_PATH = 1,
    FILE_KIND = 2,
    FILE_CODE_ADDRESS = 3,
    FILE_SYMBOL = 4,
    FILE_ELF_PART = 6,
    FILE_MODULE_PART = 7,
    PART_CODE_OFFSET = 1,
    SYMBOL_START = 1,
    SYMBOL_SIZE = 2,
    SYMBOL_NAME = 3,
};

enum wire_kind {
    WIRE_NUMBER = 0,
    WIRE_8_BYTES = 1,
    WIRE_BYTES = 2,
    WIRE_4_BYTES = 5,
};

struct message_field {
    uint64_t number, value;
    struct cursor bytes;
};

/* One file's entry, while it is read. */
struct entry {
    struct carried_names *names;
    struct carried_file file;
    string_id path;
};

static void add_symbol(struct entry *entry, uint64_t start, uint64_t size, struct text_span name)
{
    /* A module's function is listed with the kernel's as "name [module]". */
    const char *space = entry->file.kind == CARRIED_KERNEL && name.length
                            ? memchr(name.text, ' ', name.length)
                            : NULL;
    const size_t length = space ? (size_t)(space - name.text) : name.length;
    if (!length)
        return;
    vec_push(&entry->file.symbols,
             (struct carried_symbol){start, (uint32_t)MIN_OF(size, UINT32_MAX),
                                     pool_intern_bytes(&entry->names->strings, name.text, length)});
}

static int compare_symbols(const void *left, const void *right)
{
    const struct carried_symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->size != b->size ? COMPARE(a->size, b->size) : COMPARE(a->name, b->name);
}

static uint32_t hash_path(const char *path)
{
    return hash_bytes(path, strlen(path), 0);
}

static void finish_entry(struct entry *entry, bool is_whole)
{
    struct carried_names *names = entry->names;
    const char *path = pool_text(&names->strings, entry->path);
    if (!is_whole || names->files.count >= LIMIT_BINARIES || carried_names_file(names, path)) {
        vec_free(&entry->file.symbols);
        return;
    }
    vec_sort(&entry->file.symbols, compare_symbols);
    struct carried_file *file = xmemdup(&entry->file, sizeof entry->file);
    table_add(&names->index, hash_path(path), names->files.count);
    vec_push(&names->files, file);
    vec_push(&names->paths, entry->path);
    if (file->kind == CARRIED_KERNEL)
        names->kernel = file;
}

static bool read_struct(struct entry *entry, struct cursor fields)
{
    struct carried_file *file = &entry->file;
    entry->path = pool_intern(&entry->names->strings, cursor_string(&fields));
    file->kind = cursor_u32(&fields);
    file->code_address = cursor_u64(&fields);
    for (uint32_t count = cursor_u32(&fields); count && !fields.overrun; count--) {
        const uint64_t start = cursor_u64(&fields);
        const uint32_t size = cursor_u32(&fields);
        const char *name = cursor_string(&fields);
        add_symbol(entry, start, size, (struct text_span){name, strlen(name)});
    }
    if (fields.left && (file->kind == CARRIED_ELF || file->kind == CARRIED_MODULE)) {
        file->code_offset = cursor_u64(&fields);
        file->has_code_offset = true;
    }
    return !fields.overrun;
}

static bool next_field(struct cursor *message, struct message_field *field)
{
    if (!message->left)
        return false;
    const uint64_t tag = cursor_varint(message);
    *field = (struct message_field){.number = tag >> 3};
    switch (tag & 7) {
    case WIRE_NUMBER:
        field->value = cursor_varint(message);
        break;
    case WIRE_BYTES:
        field->bytes = cursor_take(message, cursor_varint(message));
        break;
    case WIRE_8_BYTES:
        cursor_skip(message, sizeof(uint64_t));
        break;
    case WIRE_4_BYTES:
        cursor_skip(message, sizeof(uint32_t));
        break;
    default:
        message->overrun = true;
    }
    return !message->overrun;
}

/* All zero if the message lacks it, which is how protobuf writes a zero. */
static struct message_field field_of(struct cursor message, uint64_t number)
{
    for (struct message_field field; next_field(&message, &field);)
        if (field.number == number)
            return field;
    return (struct message_field){0};
}

static struct text_span text_of(struct message_field field)
{
    return cursor_padded_text(&field.bytes, field.bytes.left);
}

static bool read_message(struct entry *entry, struct cursor message)
{
    struct carried_file *file = &entry->file;
    const struct text_span path = text_of(field_of(message, FILE_PATH));
    entry->path = pool_intern_bytes(&entry->names->strings, path.text, path.length);
    file->kind = (uint32_t)field_of(message, FILE_KIND).value;
    file->code_address = field_of(message, FILE_CODE_ADDRESS).value;
    for (struct message_field field; next_field(&message, &field);) {
        if (field.number == FILE_SYMBOL) {
            add_symbol(entry, field_of(field.bytes, SYMBOL_START).value,
                       field_of(field.bytes, SYMBOL_SIZE).value,
                       text_of(field_of(field.bytes, SYMBOL_NAME)));
        } else if (field.number == FILE_ELF_PART || field.number == FILE_MODULE_PART) {
            file->code_offset = field_of(field.bytes, PART_CODE_OFFSET).value;
            file->has_code_offset = true;
        }
    }
    return !message.overrun;
}

static void read_entries(struct carried_names *names, struct cursor section,
                         bool (*read)(struct entry *, struct cursor))
{
    while (section.left) {
        const uint32_t size = cursor_u32(&section);
        struct entry entry = {names};
        const bool is_whole = read(&entry, cursor_take(&section, size));
        /* simpleperf writes all ones for a file that it could not open. */
        entry.file.has_code_offset &= entry.file.code_offset != UINT64_MAX;
        finish_entry(&entry, is_whole && entry.path);
    }
}

void carried_names_read_structs(struct carried_names *names, struct cursor section)
{
    read_entries(names, section, read_struct);
}

void carried_names_read_messages(struct carried_names *names, struct cursor section)
{
    read_entries(names, section, read_message);
}

const struct carried_file *carried_names_file(const struct carried_names *names, const char *path)
{
    const uint32_t hash = hash_path(path);
    table_each_match (index, &names->index, hash)
        if (text_equals(pool_text(&names->strings, names->paths.items[index]), path))
            return names->files.items[index];
    return NULL;
}

struct text_span carried_names_find(const struct carried_names *names,
                                    const struct carried_file *file, uint64_t address)
{
    const size_t count = file ? vec_count_up_to(&file->symbols, start, address) : 0;
    const struct carried_symbol *symbol = count ? &file->symbols.items[count - 1] : NULL;
    if (!symbol || address - symbol->start >= symbol->size)
        return (struct text_span){0};
    return (struct text_span){pool_text(&names->strings, symbol->name),
                              pool_length(&names->strings, symbol->name)};
}

void carried_names_deinit(struct carried_names *names)
{
    vec_each (file, &names->files) {
        vec_free(&(*file)->symbols);
        free(*file);
    }
    vec_free(&names->files);
    vec_free(&names->paths);
    table_deinit(&names->index);
    pool_deinit(&names->strings);
}

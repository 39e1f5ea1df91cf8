#include "lib/finder/catalog.h"

#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/elf/compressed.h"
#include "lib/elf/identity.h"
#include "lib/finder/places.h"

/* Enough to tell builds apart, and few enough to be the same whether an ID is padded or cut. */
#define INDEXED_ID_DIGITS 16

void catalog_deinit(struct catalog *catalog)
{
    vec_free(&catalog->entries);
    vec_free(&catalog->kallsyms);
    vec_free(&catalog->unopened);
    vec_free(&catalog->archives);
    table_deinit(&catalog->by_build_id);
    table_deinit(&catalog->by_name);
    table_deinit(&catalog->by_fallback_id);
    arena_deinit(&catalog->texts);
    map_deinit(&catalog->seen_directories);
    if (catalog->has_scratch)
        close(catalog->scratch);
}

/* These are many and slow to unpack, so each is found by its name, and unpacked only then. */
static bool is_compressed_module(const char *path)
{
    return text_ends_with(path, ".ko.xz") || text_ends_with(path, ".ko.zst") ||
           text_ends_with(path, ".ko.gz");
}

bool catalog_may_be_binary(const char *path, struct cursor start)
{
    const uint8_t *magic = cursor_bytes(&start, SELFMAG);
    return magic && (memcmp(magic, ELFMAG, SELFMAG) == 0 || is_compressed_module(path));
}

/* A module is "nf-nat.ko.xz" on disk and "[nf_nat]" in a recording. Other names stay as they are.
 */
static char *indexed_name(const char *path)
{
    const char *name = path_base_name(path);
    const bool is_bracketed = name[0] == '[';
    if (!is_bracketed && !is_compressed_module(name) && !text_ends_with(name, ".ko"))
        return xstrdup(name);
    name += is_bracketed;
    char *module = xasprintf("[%.*s]", (int)strcspn(name, ".]"), name);
    for (char *dash; (dash = strchr(module, '-'));)
        *dash = '_';
    return module;
}

static uint32_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text), 0);
}

static uint32_t hash_build_id(const char *id)
{
    char digits[INDEXED_ID_DIGITS];
    memset(digits, '0', sizeof digits);
    memcpy(digits, id, strnlen(id, sizeof digits));
    return hash_bytes(digits, sizeof digits, 0);
}

struct error *catalog_read(const struct catalog *catalog, const struct catalog_entry *entry,
                           size_t limit, byte_buffer *contents)
{
    if (!entry->size)
        return file_read_all(entry->path, limit, contents);
    if (entry->size > limit)
        return error_new(ERROR_LIMIT, "%s is over %s", entry->path, text_size(limit).text);
    vec_reserve(contents, (size_t)entry->size);
    size_t got = 0;
    const int code = file_read_at(catalog->scratch, entry->offset,
                                  contents->items + contents->count, (size_t)entry->size, &got);
    contents->count += got;
    return code ? error_system(code, "cannot read %s", entry->path) : NULL;
}

struct error *catalog_open(const struct catalog *catalog, const struct catalog_entry *entry,
                           struct elf_file **file)
{
    if (!is_compressed_module(entry->path))
        return entry->size ? elf_file_open_part(catalog->scratch, entry->offset, entry->size,
                                                entry->path, file)
                           : elf_file_open(entry->path, file);
    AUTO_VEC byte_buffer packed = {0};
    TRY(catalog_read(catalog, entry, LIMIT_COMPRESSED_BINARY_BYTES / 2, &packed));
    return elf_file_open_compressed(cursor_over(packed.items, packed.count, false), entry->path,
                                    file);
}

static enum catalog_kind kind_of(const struct elf_file *file)
{
    if (elf_file_has_code(file))
        return CATALOG_CODE;
    if (elf_file_has_section(file, ".debug_cu_index"))
        return CATALOG_SPLIT_PACKAGE;
    return elf_file_has_section(file, ".debug_info.dwo") ? CATALOG_SPLIT_UNIT : CATALOG_DEBUG;
}

bool catalog_add_file(struct catalog *catalog, struct catalog_entry entry)
{
    entry.kind = CATALOG_UNREAD;
    if (!is_compressed_module(entry.path)) {
        AUTO(elf_file_close) struct elf_file *file = NULL;
        AUTO(error_destroy) struct error *error = catalog_open(catalog, &entry, &file);
        if (error)
            return false;
        entry.kind = kind_of(file);
        const char *id = elf_file_build_id(file);
        /* A build tree is full of object files, which never run. */
        if (!id && entry.kind == CATALOG_CODE && elf_file_header(file)->e_type == ET_REL)
            return true;
        if (id) {
            entry.build_id = arena_text(&catalog->texts, id, strlen(id));
            table_add(&catalog->by_build_id, hash_build_id(id), catalog->entries.count);
        }
    }
    entry.path = arena_text(&catalog->texts, entry.path, strlen(entry.path));
    AUTO_FREE char *name = indexed_name(entry.path);
    table_add(&catalog->by_name, hash_text(name), catalog->entries.count);
    vec_push(&catalog->entries, entry);
    return true;
}

bool catalog_add_kallsyms(struct catalog *catalog, struct catalog_entry entry)
{
    AUTO_FREE char *id = places_kallsyms_build_id(entry.path);
    if (!id)
        return false;
    entry.path = arena_text(&catalog->texts, entry.path, strlen(entry.path));
    entry.build_id = arena_text(&catalog->texts, id, strlen(id));
    vec_push(&catalog->kallsyms, entry);
    return true;
}

static int compare_positions(const void *a, const void *b)
{
    return COMPARE(*(const struct catalog_entry *const *)a,
                   *(const struct catalog_entry *const *)b);
}

static void append_in_order(catalog_matches *matches, catalog_matches *found)
{
    vec_sort(found, compare_positions);
    vec_append(matches, found->items, found->count);
}

void catalog_find_build_id(const struct catalog *catalog, const char *id, catalog_matches *matches)
{
    AUTO_VEC catalog_matches found = {0};
    const uint32_t hash = hash_build_id(id);
    table_each_match (index, &catalog->by_build_id, hash)
        if (build_id_matches(id, catalog->entries.items[index].build_id))
            vec_push(&found, &catalog->entries.items[index]);
    append_in_order(matches, &found);
}

/* Hashing code is slow, so it waits until some binary needs it. */
static void index_fallback_ids(struct catalog *catalog)
{
    catalog->has_fallback_ids = true;
    for (size_t i = 0; i < catalog->entries.count; i++) {
        const struct catalog_entry *entry = &catalog->entries.items[i];
        if (entry->build_id || entry->kind > CATALOG_DEBUG)
            continue;
        AUTO(elf_file_close) struct elf_file *file = NULL;
        error_destroy(catalog_open(catalog, entry, &file));
        const char *id = file ? elf_file_fallback_id(file) : NULL;
        if (id)
            table_add(&catalog->by_fallback_id, hash_text(id), i);
    }
}

void catalog_find_fallback_id(struct catalog *catalog, const char *id, catalog_matches *matches)
{
    if (!catalog->has_fallback_ids)
        index_fallback_ids(catalog);
    AUTO_VEC catalog_matches found = {0};
    const uint32_t hash = hash_text(id);
    table_each_match (index, &catalog->by_fallback_id, hash)
        vec_push(&found, &catalog->entries.items[index]);
    append_in_order(matches, &found);
}

void catalog_find_name(const struct catalog *catalog, const char *name, catalog_matches *matches)
{
    AUTO_VEC catalog_matches found = {0};
    AUTO_FREE char *wanted = indexed_name(name);
    const uint32_t hash = hash_text(wanted);
    table_each_match (index, &catalog->by_name, hash) {
        AUTO_FREE char *actual = indexed_name(catalog->entries.items[index].path);
        if (text_equals(actual, wanted))
            vec_push(&found, &catalog->entries.items[index]);
    }
    append_in_order(matches, &found);
}

void catalog_find_kind(const struct catalog *catalog, enum catalog_kind kind,
                       catalog_matches *matches)
{
    vec_each (entry, &catalog->entries)
        if (entry->kind == kind && !entry->build_id)
            vec_push(matches, entry);
}

#include "lib/perfdata/header.h"

#include "lib/base/file.h"
#include "lib/base/limits.h"

/* "PERFFILE", before Linux 3.4. It is text, so it does not show the byte order. */
#define OLD_MAGIC UINT64_C(0x454c494646524550)
#define SECTION_SIZE 16
#define FEATURES_OFFSET 72
#define FEATURE_WORDS (PERFDATA_FEATURE_BITS / 64)
#define LARGEST_ATTRIBUTE (64 * KIB)

struct section {
    uint64_t offset, size;
};

struct file {
    int fd;
    uint64_t size;
    bool big_endian;
};

enum recording_format header_format(struct cursor start, bool *big_endian)
{
    start.big_endian = false;
    const uint64_t magic = cursor_u64(&start);
    uint64_t size = cursor_u64(&start);
    if (magic != PERFDATA_MAGIC && magic != __builtin_bswap64(PERFDATA_MAGIC) && magic != OLD_MAGIC)
        return FORMAT_NONE;
    *big_endian = magic == OLD_MAGIC ? size > UINT32_MAX : magic != PERFDATA_MAGIC;
    size = *big_endian ? __builtin_bswap64(size) : size;
    return size == PERFDATA_PIPE_HEADER_SIZE ? FORMAT_PIPE : FORMAT_FILE;
}

static struct section parse_section(struct cursor *cursor)
{
    struct section section;
    section.offset = cursor_u64(cursor);
    section.size = cursor_u64(cursor);
    return section;
}

static bool is_in_file(const struct file *file, struct section section)
{
    return section.offset <= file->size && section.size <= file->size - section.offset;
}

/* Gives as much of the section as the file has. The cursor lasts until `storage` changes. */
static struct error *load(const struct file *file, struct section section, byte_buffer *storage,
                          struct cursor *contents)
{
    const uint64_t available = section.offset < file->size ? file->size - section.offset : 0;
    const size_t size = (size_t)MIN_OF(MIN_OF(section.size, available), LIMIT_FEATURE_BYTES);
    vec_reserve(storage, size);
    size_t got;
    const int code = file_read_at(file->fd, section.offset, storage->items, size, &got);
    *contents = cursor_over(storage->items, got, file->big_endian);
    return code ? error_system(code, "a read failed") : NULL;
}

static struct error *read_events(const struct file *file, struct section table, uint64_t entry_size,
                                 struct recorded_events *events)
{
    if (entry_size <= SECTION_SIZE || entry_size > LARGEST_ATTRIBUTE || table.size < entry_size)
        return error_new(ERROR_INPUT, "its header is damaged: it describes no event");
    if (!is_in_file(file, table))
        return error_new(ERROR_INPUT, "it is cut short before its events are described");
    AUTO_VEC byte_buffer table_bytes = {0};
    AUTO_VEC byte_buffer id_bytes = {0};
    struct cursor entries, ids;
    TRY(load(file, table, &table_bytes, &entries));
    for (uint64_t id_total = 0; entries.left >= entry_size;) {
        const struct cursor attribute = cursor_take(&entries, entry_size - SECTION_SIZE);
        TRY(load(file, parse_section(&entries), &id_bytes, &ids));
        id_total += ids.left / sizeof(uint64_t);
        if (id_total > LIMIT_EVENT_IDS)
            return error_new(ERROR_LIMIT, "it has over %zu event IDs", LIMIT_EVENT_IDS);
        TRY(events_add(events, attribute, ids));
    }
    return NULL;
}

/* The bitmap is made of the writer's longs, and nothing says how long those were. */
static void parse_feature_bits(struct cursor bitmap, uint64_t *words)
{
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        words[i] = cursor_u64(&bitmap);
    const uint64_t usual = 1U << FEATURE_HOSTNAME | 1U << FEATURE_BUILD_ID;
    const bool has_short_longs = bitmap.big_endian && !(words[0] & usual) && words[0] >> 32 & usual;
    for (size_t i = 0; has_short_longs && i < FEATURE_WORDS; i++)
        words[i] = words[i] << 32 | words[i] >> 32;
}

static struct error *read_features(const struct file *file, const uint64_t *bits,
                                   struct recording_facts *facts, struct file_layout *layout)
{
    AUTO_VEC byte_buffer table_bytes = {0};
    AUTO_VEC byte_buffer section_bytes = {0};
    struct cursor table, contents;
    const struct section most = {layout->data_end, (uint64_t)PERFDATA_FEATURE_BITS * SECTION_SIZE};
    TRY(load(file, most, &table_bytes, &table));
    for (unsigned feature = 0; feature < PERFDATA_FEATURE_BITS; feature++) {
        if (!(bits[feature / 64] >> feature % 64 & 1))
            continue;
        const struct section section = parse_section(&table);
        layout->lost_features |= table.overrun || !is_in_file(file, section);
        if (feature == FEATURE_SIMPLEPERF_FIRST_RECORDS && is_in_file(file, section)) {
            layout->prelude_start = section.offset;
            layout->prelude_end = section.offset + section.size;
        }
        if (table.overrun || !facts_wants_feature(feature))
            continue;
        TRY(load(file, section, &section_bytes, &contents));
        facts_read_feature(facts, feature, contents);
    }
    return NULL;
}

static struct file_layout lay_out(const struct file *file, struct section data,
                                  const uint64_t *feature_bits)
{
    struct file_layout layout = {.data_start = data.offset, .data_end = file->size};
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        layout.has_features |= data.size && feature_bits[i];
    layout.is_cut = !is_in_file(file, data);
    layout.is_unfinished = !layout.is_cut && !layout.has_features &&
                           (!data.size || data.offset + data.size < file->size);
    if (!layout.is_cut && !layout.is_unfinished)
        layout.data_end = data.offset + data.size;
    return layout;
}

struct error *header_read_file(int fd, uint64_t size, bool big_endian,
                               struct recording_facts *facts, struct file_layout *layout)
{
    const struct file file = {fd, size, big_endian};
    AUTO_VEC byte_buffer header_bytes = {0};
    struct cursor header;
    TRY(load(&file, (struct section){0, PERFDATA_FILE_HEADER_SIZE}, &header_bytes, &header));
    if (header.left < PERFDATA_FILE_HEADER_SIZE)
        return error_new(ERROR_INPUT, "it is cut short inside its header");
    const struct cursor bitmap = cursor_at(header, FEATURES_OFFSET);
    cursor_skip(&header, sizeof(uint64_t)); /* The magic number. */
    const uint64_t header_size = cursor_u64(&header);
    const uint64_t entry_size = cursor_u64(&header);
    const struct section event_table = parse_section(&header);
    const struct section data = parse_section(&header);
    if (header_size < FEATURES_OFFSET || data.offset < FEATURES_OFFSET)
        return error_new(ERROR_INPUT, "its header is damaged");
    TRY(read_events(&file, event_table, entry_size, &facts->events));
    if (data.offset > size)
        return error_new(ERROR_INPUT, "it is cut short before its first record");

    uint64_t feature_bits[FEATURE_WORDS] = {0};
    if (header_size >= PERFDATA_FILE_HEADER_SIZE)
        parse_feature_bits(bitmap, feature_bits);
    *layout = lay_out(&file, data, feature_bits);
    /* Without features, what follows the data may be the event table, which perf inject moves. */
    if (layout->is_unfinished && data.size && event_table.offset >= data.offset + data.size)
        *layout = (struct file_layout){data.offset, data.offset + data.size};
    if (!layout->has_features || layout->is_cut)
        return NULL;
    return read_features(&file, feature_bits, facts, layout);
}

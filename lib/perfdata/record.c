#include "lib/perfdata/record.h"

#include <stdio.h>

#define PROTECTION_EXECUTE 4
#define KERNEL_SYMBOL_REMOVED 1
/* Linkers make IDs of 8, 16 or 20 bytes, so padding comes in whole words. */
#define PADDING_UNIT 4

struct recorded_build_id recorded_build_id_from(const uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[PERFDATA_BUILD_ID_SIZE] = {0};
    struct recorded_build_id id = {{0}};
    if (!size || size >= PERFDATA_BUILD_ID_SIZE) {
        size = PERFDATA_BUILD_ID_SIZE;
        while (bytes && size && memcmp(bytes + size - PADDING_UNIT, zeros, PADDING_UNIT) == 0)
            size -= PADDING_UNIT;
    }
    for (size_t i = 0; bytes && i < size; i++)
        (void)snprintf(id.hex + 2 * i, 3, "%02x", bytes[i]);
    return id;
}

static uint64_t end_of_range(uint64_t start, uint64_t size)
{
    return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}

static void parse_file_fields(const struct perf_record *record, struct cursor *body,
                              struct mapping_record *mapping)
{
    if (record->misc & MISC_MMAP_BUILD_ID) {
        const uint8_t size = cursor_u8(body);
        cursor_skip(body, 3);
        mapping->build_id =
            recorded_build_id_from(cursor_bytes(body, PERFDATA_BUILD_ID_SIZE), size);
    } else {
        mapping->identity.major = cursor_u32(body);
        mapping->identity.minor = cursor_u32(body);
        mapping->identity.inode = cursor_u64(body);
        mapping->identity.generation = cursor_u64(body);
    }
    const uint32_t protection = cursor_u32(body);
    cursor_skip(body, sizeof(uint32_t)); /* Flags. */
    /* perf leaves the protection at zero in the kernel's mappings. */
    if (protection && !(protection & PROTECTION_EXECUTE))
        mapping->is_code = false;
}

bool record_parse_mapping(const struct perf_record *record, struct mapping_record *mapping)
{
    struct cursor body = record->body;
    *mapping = (struct mapping_record){.is_code = !(record->misc & MISC_MMAP_DATA)};
    mapping->pid = cursor_u32(&body);
    mapping->tid = cursor_u32(&body);
    mapping->start = cursor_u64(&body);
    mapping->end = end_of_range(mapping->start, cursor_u64(&body));
    mapping->file_offset = cursor_u64(&body);
    if (record->type == RECORD_MMAP2)
        parse_file_fields(record, &body, mapping);
    mapping->path = cursor_padded_text(&body, body.left);
    return !body.overrun;
}

bool record_parse_name(const struct perf_record *record, struct name_record *name)
{
    struct cursor body = record->body;
    name->pid = cursor_u32(&body);
    name->tid = cursor_u32(&body);
    name->name = cursor_padded_text(&body, body.left);
    return !body.overrun;
}

bool record_parse_task(const struct perf_record *record, struct task_record *task)
{
    struct cursor body = record->body;
    task->pid = cursor_u32(&body);
    task->parent_pid = cursor_u32(&body);
    task->tid = cursor_u32(&body);
    task->parent_tid = cursor_u32(&body);
    return !body.overrun;
}

bool record_parse_kernel_symbol(const struct perf_record *record,
                                struct kernel_symbol_record *symbol)
{
    struct cursor body = record->body;
    symbol->start = cursor_u64(&body);
    symbol->end = end_of_range(symbol->start, cursor_u32(&body));
    cursor_skip(&body, sizeof(uint16_t)); /* Its kind. */
    symbol->is_removed = cursor_u16(&body) & KERNEL_SYMBOL_REMOVED;
    symbol->name = cursor_padded_text(&body, body.left);
    return !body.overrun;
}

bool record_parse_note(const struct perf_record *record, struct recorder_note *note)
{
    struct cursor body = record->body;
    if (record->type != RECORD_HEADER_EVENT_TYPE || cursor_u64(&body) != NOTE_MAGIC)
        return false;
    note->kind = (enum note_kind)cursor_u32(&body);
    note->pid = cursor_u32(&body);
    note->time = cursor_u64(&body);
    note->address = cursor_u64(&body);
    note->size = cursor_u64(&body);
    note->text = cursor_string(&body);
    note->detail = cursor_string(&body);
    return !body.overrun;
}

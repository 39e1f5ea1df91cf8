#include "lib/perfdata/change.h"

#include "lib/perfdata/events.h"

#define FILE_TYPE_BITS 0170000
#define REGULAR_FILE 0100000

bool record_is_change(const struct perf_record *record)
{
    return record->type == RECORD_MMAP || record->type == RECORD_MMAP2 ||
           record->type == RECORD_COMM || record->type == RECORD_FORK ||
           record->type == RECORD_EXIT;
}

static struct file_identity parse_identity(struct cursor *body)
{
    struct file_identity identity;
    identity.major = cursor_u32(body);
    identity.minor = cursor_u32(body);
    identity.inode = cursor_u64(body);
    identity.generation = cursor_u64(body);
    return identity;
}

static bool could_be_build_id(struct cursor fields)
{
    const uint8_t size = cursor_u8(&fields);
    struct cursor reserved = cursor_take(&fields, 3);
    struct cursor padding = cursor_at(cursor_take(&fields, PERFDATA_BUILD_ID_SIZE), size);
    uint8_t stray_bits = 0;
    while (reserved.left || padding.left)
        stray_bits |= cursor_u8(reserved.left ? &reserved : &padding);
    return size && size <= PERFDATA_BUILD_ID_SIZE && !stray_bits;
}

/*
 * When one event that watches a task asks for build IDs, the kernel leaves the flag set in the
 * records of the others, which hold a device and an inode. So the fields themselves must agree.
 */
static bool holds_build_id(const struct perf_record *record, struct cursor fields)
{
    if (!(record->misc & MISC_MMAP_BUILD_ID))
        return false;
    struct cursor as_identity = fields;
    const struct file_identity identity = parse_identity(&as_identity);
    const bool could_be_identity = identity.major < 1 << 12 && identity.minor < 1 << 20 &&
                                   identity.inode && identity.generation <= UINT32_MAX;
    /* The records that perf makes up have no time, and belong to no event in particular. */
    const bool was_asked_for = !record->event || !record->time || record->event->asks_for_build_ids;
    return !could_be_identity || (could_be_build_id(fields) && was_asked_for);
}

static void parse_file_fields(const struct perf_record *record, struct cursor *body,
                              struct memory_mapping *mapping)
{
    if (holds_build_id(record, *body)) {
        const uint8_t size = cursor_u8(body);
        cursor_skip(body, 3);
        mapping->build_id =
            recorded_build_id_from(cursor_bytes(body, PERFDATA_BUILD_ID_SIZE), size);
    } else {
        mapping->identity = parse_identity(body);
    }
    mapping->protection = cursor_u32(body);
    mapping->flags = cursor_u32(body);
    /* perf inject gives the file's mode as the protection, and makes the generation up. */
    mapping->is_injected = (mapping->protection & FILE_TYPE_BITS) == REGULAR_FILE;
    if (mapping->is_injected) {
        mapping->protection = PROTECTION_READ | PROTECTION_EXECUTE;
        mapping->identity.generation = 0;
    }
}

static void parse_mapping(const struct perf_record *record, struct cursor *body,
                          struct memory_mapping *mapping)
{
    mapping->start = cursor_u64(body);
    mapping->end = end_of_range(mapping->start, cursor_u64(body));
    mapping->file_offset = cursor_u64(body);
    if (record->type == RECORD_MMAP2)
        parse_file_fields(record, body, mapping);
    /* An MMAP has no protection, and perf leaves it at zero in the kernel's mappings. */
    if (!mapping->protection)
        mapping->protection = PROTECTION_READ | PROTECTION_EXECUTE;
    if (record->misc & MISC_MMAP_DATA)
        mapping->protection &= ~(uint32_t)PROTECTION_EXECUTE;
}

bool change_parse(const struct perf_record *record, struct task_change *change)
{
    struct cursor body = record->body;
    *change = (struct task_change){.origin = {cursor_u32(&body), .time = record->time}, .text = ""};
    if (record->type == RECORD_FORK || record->type == RECORD_EXIT) {
        change->kind = record->type == RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
        change->parent_pid = cursor_u32(&body);
        change->origin.tid = cursor_u32(&body);
        change->parent_tid = cursor_u32(&body);
        return !body.overrun;
    }
    change->origin.tid = cursor_u32(&body);
    if (record->type == RECORD_COMM)
        change->kind = record->misc & MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_NAME;
    else
        parse_mapping(record, &body, &change->mapping);
    change->text = cursor_string(&body);
    return !body.overrun;
}

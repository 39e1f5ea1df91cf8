#include "lib/perfdata/change.h"

bool record_is_change(const struct perf_record *record)
{
    return record->type == RECORD_MMAP || record->type == RECORD_MMAP2 ||
           record->type == RECORD_COMM || record->type == RECORD_FORK ||
           record->type == RECORD_EXIT;
}

static void parse_file_fields(struct cursor *body, uint16_t misc, struct memory_mapping *mapping)
{
    if (misc & MISC_MMAP_BUILD_ID) {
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
    mapping->protection = cursor_u32(body);
    mapping->flags = cursor_u32(body);
}

static void parse_mapping(const struct perf_record *record, struct cursor *body,
                          struct memory_mapping *mapping)
{
    mapping->start = cursor_u64(body);
    mapping->end = end_of_range(mapping->start, cursor_u64(body));
    mapping->file_offset = cursor_u64(body);
    if (record->type == RECORD_MMAP2)
        parse_file_fields(body, record->misc, mapping);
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

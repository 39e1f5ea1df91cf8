#include "record/events/change.h"

#include <stdlib.h>

static void read_file_identity(struct cursor *body, bool is_build_id, struct live_mapping *mapping)
{
    if (!is_build_id) {
        mapping->major = cursor_u32(body);
        mapping->minor = cursor_u32(body);
        mapping->inode = cursor_u64(body);
        mapping->generation = cursor_u64(body);
        return;
    }
    const uint8_t size = cursor_u8(body);
    cursor_skip(body, 3);
    const uint8_t *bytes = cursor_bytes(body, PERFDATA_BUILD_ID_SIZE);
    if (bytes && size <= PERFDATA_BUILD_ID_SIZE) {
        mapping->build_id.size = size;
        memcpy(mapping->build_id.bytes, bytes, size);
    }
}

static void read_mapping(struct cursor *body, uint16_t misc, struct task_change *change)
{
    struct live_mapping *mapping = &change->mapping;
    change->origin.pid = cursor_u32(body);
    change->origin.tid = cursor_u32(body);
    mapping->start = cursor_u64(body);
    mapping->end = mapping->start + cursor_u64(body);
    mapping->file_offset = cursor_u64(body);
    read_file_identity(body, misc & MISC_MMAP_BUILD_ID, mapping);
    mapping->protection = cursor_u32(body);
    mapping->flags = cursor_u32(body);
    change->text = cursor_string(body);
}

static void read_name(struct cursor *body, struct task_change *change)
{
    change->origin.pid = cursor_u32(body);
    change->origin.tid = cursor_u32(body);
    change->text = cursor_string(body);
}

static void read_family(struct cursor *body, struct task_change *change)
{
    change->origin.pid = cursor_u32(body);
    change->parent_pid = cursor_u32(body);
    change->origin.tid = cursor_u32(body);
    change->parent_tid = cursor_u32(body);
}

bool change_decode(const struct raw_record *record, struct task_change *change)
{
    struct cursor body = record->body;
    *change = (struct task_change){.origin = origin_decode(record), .text = ""};
    switch (record->type) {
    case RECORD_MMAP2:
        change->kind = CHANGE_MAP;
        read_mapping(&body, record->misc, change);
        break;
    case RECORD_COMM:
        change->kind = record->misc & MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_NAME;
        read_name(&body, change);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        change->kind = record->type == RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
        read_family(&body, change);
        break;
    case RECORD_LOST:
        change->kind = CHANGE_GAP;
        break;
    default:
        return false;
    }
    return !body.overrun;
}

struct short_build_id short_build_id_of(const char *hex)
{
    struct short_build_id id = {0};
    const size_t size = hex ? strlen(hex) / 2 : 0;
    for (; size <= PERFDATA_BUILD_ID_SIZE && id.size < size; id.size++) {
        const char digits[] = {hex[2 * id.size], hex[2 * id.size + 1], '\0'};
        id.bytes[id.size] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return id;
}

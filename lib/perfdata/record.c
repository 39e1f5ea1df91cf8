#include "lib/perfdata/record.h"

#include <stdio.h>
#include <stdlib.h>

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

struct recorded_build_id recorded_build_id_of(const char *hex)
{
    struct recorded_build_id id = {{0}};
    if (hex && strlen(hex) < sizeof id.hex)
        memcpy(id.hex, hex, strlen(hex));
    return id;
}

uint8_t recorded_build_id_bytes(const struct recorded_build_id *id,
                                uint8_t bytes[PERFDATA_BUILD_ID_SIZE])
{
    const size_t size = strlen(id->hex) / 2;
    memset(bytes, 0, PERFDATA_BUILD_ID_SIZE);
    for (size_t i = 0; i < size; i++) {
        const char digits[] = {id->hex[2 * i], id->hex[2 * i + 1], '\0'};
        bytes[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return (uint8_t)size;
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

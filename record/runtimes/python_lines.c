#include "record/runtimes/python_lines.h"

#define NO_LINE_CHANGE (-128)
#define UNIT_BYTES 2

/* Of an entry from 3.11 on. */
enum {
    STARTS_ENTRY = 0x80,
    FIRST_ONE_LINE_FORM = 10,
    FORM_WITHOUT_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_WITHOUT_LINE = 15,
};

/* Pairs of steps, of which each leads to where a line starts. */
static int64_t line_in_steps(struct cursor table, int64_t line, uint64_t offset)
{
    for (uint64_t start = 0; table.left >= 2 && (start += cursor_u8(&table)) <= offset;)
        line += (int8_t)cursor_u8(&table);
    return line;
}

/* Pairs of a range's length and its step. */
static int64_t line_in_ranges(struct cursor table, int64_t line, uint64_t offset)
{
    for (uint64_t end = 0; table.left >= 2;) {
        end += cursor_u8(&table);
        const int8_t step = (int8_t)cursor_u8(&table);
        line += step == NO_LINE_CHANGE ? 0 : step;
        if (offset < end)
            return step == NO_LINE_CHANGE ? 0 : line;
    }
    return 0;
}

/* Six bits a byte, with the sign in the lowest. */
static int64_t read_step(struct cursor *table)
{
    uint32_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
        byte = cursor_u8(table);
        value |= (uint32_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : value >> 1;
}

static int64_t line_in_entries(struct cursor table, int64_t line, uint64_t offset)
{
    for (uint64_t end = 0; table.left;) {
        const uint8_t head = cursor_u8(&table);
        const int form = head >> 3 & 0xf;
        if (!(head & STARTS_ENTRY))
            continue;
        if (form == FORM_WITHOUT_COLUMNS || form == FORM_LONG)
            line += read_step(&table);
        else if (form >= FIRST_ONE_LINE_FORM && form < FORM_WITHOUT_COLUMNS)
            line += form - FIRST_ONE_LINE_FORM;
        end += (uint64_t)((head & 7) + 1) * UNIT_BYTES;
        if (offset < end)
            return form == FORM_WITHOUT_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint64_t offset)
{
    const int64_t line = minor <= 9    ? line_in_steps(table, first_line, offset)
                         : minor == 10 ? line_in_ranges(table, first_line, offset)
                                       : line_in_entries(table, first_line, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

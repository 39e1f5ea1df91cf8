/* The formats before Go 1.18, written out by hand. `make test-large` tries real releases. */
#include "lib/golang/pclntab.h"

#include "lib/base/buffer.h"
#include "tests/support/support.h"

#define ENTRY 0x11000
#define TABLES_ADDRESS 0x20000

/* Each has instructions of 4 bytes: two at the first value, then four at the second. */
#define SP_0_THEN_16 "\x02\x02\x20\x04\0"
#define FILE_1 "\x04\x06\0"
#define LINE_7_THEN_5 "\x10\x02\x03\x04\0"

static void put_words(byte_buffer *bytes, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count * 4; i++)
        vec_push(bytes, (uint8_t)(words[i / 4] >> (i % 4 * 8)));
}

#define PUT(bytes, ...)                                                                            \
    put_words(bytes, (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__})))

/* Strings and value tables, at fixed offsets from where they start. */
enum {
    NAME = 1,
    PATH = 10,
    SP = 18,
    FILES = 23,
    LINES = 26
};
static const char shared_part[] = "\0main.run\0main.go\0" SP_0_THEN_16 FILE_1 LINE_7_THEN_5;

/* A little-endian ARM file with one segment, the tables, and no sections. */
static struct go_pclntab *open_tables(const byte_buffer *tables)
{
    const uint32_t size = (uint32_t)tables->count;
    AUTO_VEC byte_buffer image = {0};
    PUT(&image, 0x464c457f, 0x010101, 0, 0, ET_EXEC | EM_ARM << 16, 1, ENTRY, 52, 0, 0,
        52 | 32 << 16, 1, 0);
    PUT(&image, PT_LOAD, 84, TABLES_ADDRESS, TABLES_ADDRESS, size, size, PF_R | PF_X, 4);
    buffer_append(&image, tables->items, size);
    AUTO(elf_file_close) struct elf_file *file = NULL;
    assert_ok(elf_file_open_memory(image.items, image.count, "made up", &file));
    return go_pclntab_open(file);
}

static void check_function(const byte_buffer *bytes, bool is_top_frame)
{
    AUTO(go_pclntab_destroy) struct go_pclntab *tables = open_tables(bytes);
    cr_assert_not_null(tables);
    struct go_frame frame;
    cr_assert(go_pclntab_frame(tables, ENTRY + 8, &frame));
    cr_assert(frame.entry == ENTRY && frame.sp_delta == 16 && frame.is_top_frame == is_top_frame);
    struct go_position position[2];
    SCOPED(go_memo_deinit) struct go_memo memo = {0};
    cr_assert_eq(go_pclntab_positions(tables, &memo, ENTRY + 20, position, 2), 1);
    cr_assert_str_eq(position->function, "main.run");
    cr_assert_str_eq(position->file, "main.go");
    cr_assert(position->line == 5 && position->start_line == 7);
    cr_assert_eq(go_pclntab_positions(tables, &memo, ENTRY + 24, position, 2), 0,
                 "padding has no name");
    cr_assert_not(go_pclntab_frame(tables, ENTRY - 4, &frame));
}

Test(go_tables, the_format_of_go_1_2)
{
    const uint32_t record = 28, file_list = 64, shared = 72;
    AUTO_VEC byte_buffer bytes = {0};
    PUT(&bytes, 0xfffffffb, 0x04040000, 1, ENTRY, record, ENTRY + 32, file_list);
    PUT(&bytes, ENTRY, shared + NAME, 0, 0, shared + SP, shared + FILES, shared + LINES, 0, 0);
    PUT(&bytes, 2, shared + PATH);
    buffer_append(&bytes, shared_part, sizeof shared_part);
    check_function(&bytes, false);
}

Test(go_tables, the_format_of_go_1_16)
{
    const uint32_t index = 36, file_list = 88, shared = 96, top_frame = 1 << 8;
    AUTO_VEC byte_buffer bytes = {0};
    PUT(&bytes, 0xfffffffa, 0x04040000, 1, 1, shared, file_list, shared, shared, index);
    PUT(&bytes, ENTRY, 12, ENTRY + 32);
    PUT(&bytes, ENTRY, NAME, 0, 0, SP, FILES, LINES, 0, 0, top_frame);
    PUT(&bytes, 0, PATH);
    buffer_append(&bytes, shared_part, sizeof shared_part);
    check_function(&bytes, true);
}

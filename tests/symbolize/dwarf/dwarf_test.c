/* Lines and columns are those of testdata/workload/src/workload.c. */
#include "symbolize/dwarf/dwarf.h"

#include <dwarf.h>

#include "symbolize/dwarf/lines.h"
#include "tests/support/support.h"

#define MOST_JOBS 3
#define ARM64_PROGRAM "arm64/bin/workload-dwarf"
#define IN_CHECKSUM "checksum@23 /src/workload.c:26:5, parse_frame@33 /src/workload.c:35:9"

struct batch {
    struct address_lookups lookups;
    struct frame_store stores[MOST_JOBS];
    byte_buffer text;
};

static void batch_deinit(struct batch *batch)
{
    vec_free(&batch->lookups);
    for (size_t i = 0; i < MOST_JOBS; i++)
        frame_store_deinit(&batch->stores[i]);
    vec_free(&batch->text);
}

static void batch_add(struct batch *batch, uint64_t address)
{
    vec_push(&batch->lookups, (struct address_lookup){address});
}

/* False for damage. */
static bool batch_name(struct batch *batch, struct elf_file *file)
{
    SCOPED(search_log_deinit) struct search_log log = {0};
    const struct name_request request = {.files = &(struct binary_files){file, file},
                                         .log = &log,
                                         .lookups = &batch->lookups,
                                         .stores = batch->stores,
                                         .jobs = MOST_JOBS};
    const struct dwarf_outcome outcome = dwarf_name(&request);
    cr_assert_null(outcome.missing);
    return !outcome.is_damaged;
}

static const char *batch_text(struct batch *batch, size_t index)
{
    const struct address_lookup *lookup = &batch->lookups.items[index];
    batch->text.count = 0;
    for (uint32_t i = 0; i < lookup->frame_count; i++) {
        const struct source_frame *frame = &lookup->frames[i];
        buffer_printf(&batch->text, "%s%s@%u %s:%u:%u", i ? ", " : "", frame->name,
                      frame->start_line, frame->file, frame->line, frame->column);
    }
    return buffer_text(&batch->text);
}

static void assert_names(const char *program, uint64_t address, const char *expected)
{
    AUTO(elf_file_close) struct elf_file *file = open_workload(program);
    SCOPED(batch_deinit) struct batch batch = {0};
    batch_add(&batch, address);
    cr_assert(batch_name(&batch, file));
    const char *found = batch_text(&batch, 0);
    cr_assert_str_eq(found, expected, "%s gives '%s', not '%s'", program, found, expected);
}

Test(dwarf, an_inlined_call_has_its_own_line_and_its_callers_in_any_word_size_and_byte_order)
{
    assert_names(ARM64_PROGRAM, 0xaf0, IN_CHECKSUM);
    assert_names("armhf/bin/workload-dwarf", 0x758, IN_CHECKSUM);
    assert_names("s390x/bin/workload-fp", 0x1000a3a, IN_CHECKSUM);
}

Test(dwarf, a_function_ends_with_its_last_byte)
{
    assert_names(ARM64_PROGRAM, 0xb04, "parse_frame@33 /src/workload.c:36:1");
    assert_names(ARM64_PROGRAM, 0xb0b, "parse_frame@33 /src/workload.c:36:1");
    assert_names(ARM64_PROGRAM, 0xb0c, "");
}

Test(dwarf, code_outside_every_unit_is_unnamed_and_no_damage)
{
    assert_names(ARM64_PROGRAM, 0, "");
    assert_names(ARM64_PROGRAM, 0x9c0, ""); /* _start */
    assert_names(ARM64_PROGRAM, UINT64_MAX, "");
}

Test(dwarf, an_address_that_has_frames_is_left_alone)
{
    AUTO(elf_file_close) struct elf_file *file = open_workload(ARM64_PROGRAM);
    SCOPED(batch_deinit) struct batch batch = {0};
    batch_add(&batch, 0xaf0);
    batch_add(&batch, 0xc44);
    const struct source_frame known = frame_store_function(batch.stores, "known");
    frame_store_answer(batch.stores, batch.lookups.items, &known, 1);
    cr_assert(batch_name(&batch, file));
    cr_assert_str_eq(batch_text(&batch, 0), "known@0 :0:0");
    cr_assert_str_eq(batch_text(&batch, 1), "run_jobs@69 /src/workload.c:71:7");
}

Test(dwarf, an_answer_does_not_depend_on_the_other_addresses)
{
    AUTO(elf_file_close) struct elf_file *file = open_workload(ARM64_PROGRAM);
    SCOPED(batch_deinit) struct batch all = {0};
    for (uint64_t address = 0x870; address < 0xc90; address += 4)
        batch_add(&all, address);
    cr_assert(batch_name(&all, file));
    size_t named = 0;
    for (size_t i = 0; i < all.lookups.count; i++) {
        assert_names(ARM64_PROGRAM, all.lookups.items[i].address, batch_text(&all, i));
        named += all.lookups.items[i].frame_count > 0;
    }
    cr_assert_gt(named, 150);
}

static void assert_is_damage(const char *section_name, size_t offset, uint8_t value)
{
    AUTO(elf_file_close) struct elf_file *sound = open_workload(ARM64_PROGRAM);
    struct elf_section section;
    cr_assert(elf_file_section(sound, section_name, &section));
    const struct cursor whole = elf_file_bytes(sound);
    AUTO_VEC byte_buffer bytes = {0};
    buffer_append(&bytes, whole.next, whole.left);
    bytes.items[section.bytes.next - whole.next + offset] = value;
    AUTO(elf_file_close) struct elf_file *file = NULL;
    assert_ok(elf_file_open_memory(bytes.items, bytes.count, "damaged", &file));
    SCOPED(batch_deinit) struct batch batch = {0};
    batch_add(&batch, 0xaf0);
    cr_assert_not(batch_name(&batch, file), "byte %zu of %s", offset, section_name);
    cr_assert_str_eq(batch_text(&batch, 0), "");
}

Test(dwarf, a_damaged_unit_is_reported_and_names_nothing)
{
    assert_is_damage(".debug_info", 4, 9);    /* Its version. */
    assert_is_damage(".debug_line", 3, 0x7f); /* Its length. */
    assert_is_damage(".debug_line", 4, 9);    /* Its version. */
    assert_is_damage(".debug_line", 16, 0);   /* Its line range, which is a divisor. */
}

#define OPCODE_BASE 14 /* One more than DWARF 5 defines. */
#define SET_ADDRESS(address) 0, 5, DW_LNE_set_address, (address) % 256, (address) / 256, 0, 0
#define END_SEQUENCE 0, 1, DW_LNE_end_sequence
#define SPECIAL(instructions, lines) (OPCODE_BASE + 12 * (instructions) + (lines) + 3)

/* Runs a line program for code of the arm64 build, and gives each address's FILE:LINE:COLUMN. */
static void assert_rows(struct cursor program, const uint64_t *addresses, size_t count,
                        const char *expected)
{
    static const uint8_t operand_counts[OPCODE_BASE - 1] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 2};
    const struct line_table table = {.version = 5,
                                     .instruction_size = 4,
                                     .opcode_base = OPCODE_BASE,
                                     .line_range = 12,
                                     .line_base = -3,
                                     .operand_counts = operand_counts,
                                     .program = program};
    AUTO(elf_file_close) struct elf_file *file = open_workload(ARM64_PROGRAM);
    AUTO_VEC target_list targets = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&targets, (struct unit_address){addresses[i]});
    cr_assert(line_table_locate(&table, file, &targets));
    AUTO_VEC byte_buffer found = {0};
    vec_each (target, &targets) {
        const struct source_position at = target->position;
        buffer_print(&found, found.count ? " " : "");
        if (at.is_known)
            buffer_printf(&found, "%u:%u:%u", at.file, at.line, at.column);
        else
            buffer_print(&found, "?");
    }
    cr_assert_str_eq(buffer_text(&found), expected, "got %s", buffer_text(&found));
}

Test(dwarf, each_line_opcode_moves_its_register)
{
    /* clang-format off */
    const uint8_t program[] = {
        SET_ADDRESS(0x900), DW_LNS_advance_line, 0xe7, 0x07, DW_LNS_copy,
        DW_LNS_set_column, 7, SPECIAL(2, -3),
        DW_LNS_advance_pc, 2, DW_LNS_advance_line, 0xb8, 0x7e, DW_LNS_set_file, 2, DW_LNS_copy,
        OPCODE_BASE - 1, 0x81, 0x01, DW_LNS_copy, DW_LNS_const_add_pc, SPECIAL(0, 8),
        DW_LNS_fixed_advance_pc, 4, 0, END_SEQUENCE,
        SET_ADDRESS(0xa00), DW_LNS_copy, DW_LNS_advance_pc, 1, END_SEQUENCE};
    /* clang-format on */
    const uint64_t addresses[] = {0x8ff, 0x900, 0x907, 0x908, 0x910, 0x95f, 0x960, 0x964, 0xa00};
    assert_rows(cursor_over(program, sizeof program, false), addresses, COUNT_OF(addresses),
                "? 1:1000:0 1:1000:0 1:997:7 2:797:7 2:797:7 2:805:7 ? 1:1:0");
}

Test(dwarf, the_rows_of_a_dropped_function_do_not_cover_real_code)
{
    /* clang-format off */
    const uint8_t program[] = {
        SET_ADDRESS(0), SPECIAL(0, 5), DW_LNS_advance_pc, 0x80, 0x08, END_SEQUENCE,
        SET_ADDRESS(0x900), SPECIAL(0, 1), DW_LNS_advance_pc, 1, END_SEQUENCE};
    /* clang-format on */
    const uint64_t addresses[] = {0x900, 0x904};
    assert_rows(cursor_over(program, sizeof program, false), addresses, COUNT_OF(addresses),
                "1:2:0 ?");
}

#include "lib/perfdata/emit.h"

#include "lib/base/limits.h"
#include "lib/perfdata/events.h"
#include "tests/support/support.h"

/* The buffer must hold exactly one record. */
static struct perf_record only_record(const byte_buffer *out)
{
    struct cursor bytes = cursor_over(out->items, out->count, HOST_IS_BIG_ENDIAN);
    struct perf_record record = {.type = cursor_u32(&bytes)};
    record.misc = cursor_u16(&bytes);
    cr_assert_eq(cursor_u16(&bytes), out->count);
    cr_assert_eq(out->count % 8, 0);
    record.body = bytes;
    return record;
}

Test(emit, a_mapping_reads_back_as_the_kernel_would_have_told_it)
{
    const struct task_change written = {
        .kind = CHANGE_MAP,
        .origin = {10, 11, 1234, 3},
        .text = "/lib/libc.so",
        .mapping = {0x1000, 0x5000, 0x2000, recorded_build_id_of("00ff10"), .protection = 5},
    };
    AUTO_VEC byte_buffer out = {0};
    emit_change(&out, &written);
    struct perf_record record = only_record(&out);
    record.time = record_time(&record, SAMPLE_ID_FIELDS);
    struct task_change read;
    cr_assert(change_parse(&record, &read));
    cr_assert_str_eq(read.text, written.text);
    cr_assert(read.origin.tid == 11 && read.origin.time == 1234);
    cr_assert(read.mapping.end == 0x5000 && read.mapping.file_offset == 0x2000);
    cr_assert_str_eq(read.mapping.build_id.hex, "00ff10");
}

Test(emit, a_build_id_too_long_for_a_record_is_not_cut)
{
    cr_assert_eq(recorded_build_id_of("0123456789012345678901234567890123456789ab").hex[0], 0);
}

Test(emit, the_shortest_note_is_long_enough_for_perf)
{
    AUTO_VEC byte_buffer out = {0};
    emit_note(&out, (struct recorder_note){NOTE_CONTAINER});
    only_record(&out);
    cr_assert_eq(out.count, 80);
}

Test(emit, an_endless_name_is_cut_to_fit)
{
    AUTO_FREE char *name = xcalloc(200 * KIB, 1);
    memset(name, 'x', 200 * KIB - 1);
    AUTO_VEC byte_buffer out = {0};
    emit_note(&out, (struct recorder_note){NOTE_SYMBOL, 10, 99, 0x1000, 16, name, name});
    const struct perf_record raw = only_record(&out);
    struct recorder_note read;
    cr_assert(record_parse_note(&(struct perf_record){raw.type, raw.misc, raw.body}, &read));
    cr_assert(read.kind == NOTE_SYMBOL && read.address == 0x1000 && strlen(read.text) > 4 * KIB);
}

Test(emit, the_largest_stack_is_cut_to_fit)
{
    AUTO_FREE uint64_t *words = xcalloc(128 * KIB, 1);
    const struct emitted_sample sample = {
        .in_kernel = true,
        .kernel_chain = {words, 127},
        .abi = REGISTER_ABI_64,
        .registers = words,
        .stack = cursor_over(words, 128 * KIB, HOST_IS_BIG_ENDIAN),
    };
    AUTO_VEC byte_buffer out = {0};
    emit_sample(&out, (struct sample_form){1, 33}, &sample);
    only_record(&out);
    cr_assert_gt(out.count, 63 * KIB);
}

#include "record/events/sample.h"

#include "lib/perfdata/events.h"
#include "tests/support/support.h"

Test(live_sample, a_false_marker_in_a_frame_pointer_chain_ends_it)
{
    const uint64_t fields[] = {
        0x10, 0, 0, 0, 6, CONTEXT_KERNEL, 0x10, CONTEXT_USER, 0x20, CONTEXT_KERNEL, 0x30};
    const struct recorded_event event = {.sample_type = EMITTED_SAMPLE_FIELDS & ~SAMPLE_PERIOD};
    struct perf_record record = {RECORD_SAMPLE, MODE_KERNEL,
                                 cursor_over(fields, sizeof fields, HOST_IS_BIG_ENDIAN),
                                 .event = &event};
    struct live_sample sample;
    cr_assert(sample_decode(&record, &sample));
    cr_assert(sample.fields.kernel_chain.count == 1 &&
              sample.fields.kernel_chain.addresses[0] == 0x10);
    cr_assert(sample.fields.user_chain.count == 1 && sample.fields.user_chain.addresses[0] == 0x20);
    record.body.left--;
    cr_assert_not(sample_decode(&record, &sample));
}

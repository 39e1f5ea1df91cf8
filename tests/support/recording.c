#include "tests/support/recording.h"

struct test_recording test_recording_begin(void)
{
    struct test_recording recording = {.time = 1000000};
    byte_buffer *out = &recording.bytes;
    emit_u64(out, PERFDATA_MAGIC);
    emit_u64(out, PERFDATA_PIPE_HEADER_SIZE);
    const size_t begin = emit_begin(out, RECORD_HEADER_ATTR, 0);
    emit_u32(out, EVENT_SOFTWARE);
    emit_u32(out, 64);
    emit_u64(out, SOFTWARE_CPU_CLOCK);
    emit_u64(out, TEST_PERIOD);
    emit_u64(out, EMITTED_SAMPLE_FIELDS);
    emit_u64(out, 0);
    emit_u64(out, UINT64_C(1) << (HOST_IS_BIG_ENDIAN ? 63 - ATTRIBUTE_SAMPLE_ID_ALL
                                                     : ATTRIBUTE_SAMPLE_ID_ALL));
    emit_zeros(out, 16);
    emit_end(out, begin);
    return recording;
}

void test_recording_deinit(struct test_recording *recording)
{
    vec_free(&recording->bytes);
}

void add_change(struct test_recording *recording, struct task_change change)
{
    change.origin.time = recording->time += 10;
    emit_change(&recording->bytes, &change);
}

void add_exec(struct test_recording *recording, uint32_t pid, const char *name)
{
    add_change(recording, (struct task_change){CHANGE_EXEC, {pid, pid}, .text = name});
}

void add_mapping(struct test_recording *recording, uint32_t pid, uint64_t start, const char *path,
                 const char *build_id)
{
    const struct memory_mapping mapping = {start, start + 0x1000, 0, recorded_build_id_of(build_id),
                                           .protection = PROTECTION_EXECUTE};
    add_change(recording,
               (struct task_change){CHANGE_MAP, {pid, pid}, .text = path, .mapping = mapping});
}

void add_note(struct test_recording *recording, struct recorder_note note)
{
    note.time = recording->time += 10;
    emit_note(&recording->bytes, note);
}

void add_chain(struct test_recording *recording, uint32_t pid, struct call_chain chain)
{
    const struct emitted_sample sample = {{pid, pid, recording->time += 10},
                                          chain.addresses[0],
                                          .user_chain = chain,
                                          .period = TEST_PERIOD};
    emit_sample(&recording->bytes, (struct sample_form){0}, &sample);
}

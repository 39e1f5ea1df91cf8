#include "converter/replay/stream.h"

#include <inttypes.h>

#include "tests/support/recording.h"
#include "tests/support/support.h"

struct kept_sample {
    char *head;
    VEC(frame_id) frames;
};
typedef VEC(struct kept_sample) kept_samples;

static void keep(void *context, const struct stream_sample *sample)
{
    struct kept_sample kept = {xasprintf(
        "%s %" PRIu64 ":", sample->task ? sample->task->process_name : "-", sample->weight)};
    vec_append(&kept.frames, sample->frames, sample->depth);
    vec_push((kept_samples *)context, kept);
}

static uint64_t no_memory(const void *context)
{
    (void)context;
    return 0;
}

static void print_frame(byte_buffer *text, struct frame_place frame)
{
    if (frame.name.length)
        buffer_printf(text, " %s", frame.name.text);
    else
        buffer_printf(text, " %s+%" PRIx64, frame.segment ? frame.segment->binary->path : "",
                      frame.offset);
}

/* Each sample is a line: "PROCESS WEIGHT: FRAME...". */
static void assert_filtered(const struct test_recording *made, struct sample_filter filter,
                            const char *expected)
{
    AUTO(source_destroy) struct source *source = NULL;
    AUTO(recording_destroy) struct recording *recording = NULL;
    assert_ok(source_open_memory("test", made->bytes.items, made->bytes.count, &source));
    assert_ok(recording_open(source, NULL, &recording));
    const struct replay_options options = {.filter = filter};
    SCOPED(replay_account_deinit) struct replay_account account = {0};
    AUTO(sample_stream_destroy)
    struct sample_stream *stream = sample_stream_create(recording, &options, &account);
    AUTO_VEC kept_samples samples = {0};
    assert_ok(sample_stream_run(stream, (struct sample_consumer){keep, no_memory, &samples}));
    AUTO_VEC byte_buffer text = {0};
    vec_each (sample, &samples) {
        buffer_print(&text, sample->head);
        vec_each (id, &sample->frames)
            print_frame(&text, sample_stream_frame(stream, *id));
        buffer_print(&text, "\n");
        free(sample->head);
        vec_free(&sample->frames);
    }
    cr_assert_str_eq(buffer_text(&text), expected);
}

static void assert_stream(const struct test_recording *made, const char *expected)
{
    assert_filtered(made, (struct sample_filter){.time = ALL_TIME}, expected);
}

/* Process 10 has a program at 0x1000, and generated code at 0x9000. */
static struct test_recording one_process(void)
{
    struct test_recording made = test_recording_begin();
    add_exec(&made, 10, "app");
    add_mapping(&made, 10, 0x1000, "/app", "aaaaaaaa");
    add_mapping(&made, 10, 0x9000, "//anon", NULL);
    return made;
}

#define RECORDING SCOPED(test_recording_deinit) struct test_recording

Test(stream, callers_are_moved_into_their_calls)
{
    RECORDING made = one_process();
    add_sample(&made, 10, 0x1100, 0x1200);
    assert_stream(&made, "app 1000: /app+100 /app+1ff\n");
}

Test(stream, a_chain_that_leaves_the_code_is_marked)
{
    RECORDING made = one_process();
    add_sample(&made, 10, 0x1100, 0x77777, 0x1200);
    assert_stream(&made, "app 1000: /app+100 [truncated]\n");
}

Test(stream, a_sample_sees_the_mapping_of_its_time)
{
    RECORDING made = one_process();
    made.time += 100;
    add_mapping(&made, 10, 0x1000, "/plugin", "bbbbbbbb");
    add_sample(&made, 10, 0x1100);
    made.time -= 100;
    add_sample(&made, 10, 0x1100);
    assert_stream(&made, "app 1000: /app+100\napp 1000: /plugin+100\n");
}

Test(stream, a_child_inherits_until_it_execs)
{
    RECORDING made = one_process();
    add_change(&made, (struct task_change){CHANGE_FORK, {11, 11}, 10, 10});
    add_sample(&made, 11, 0x1100);
    add_exec(&made, 11, "tool");
    add_sample(&made, 11, 0x1100);
    add_sample(&made, 10, 0x1100);
    assert_stream(&made, "app 1000: /app+100\ntool 1000: +1100\napp 1000: /app+100\n");
}

Test(stream, lost_samples_come_last_in_the_share_that_the_filter_keeps)
{
    RECORDING made = one_process();
    add_exec(&made, 20, "other");
    emit_lost(&made.bytes, (struct sample_id){10, 10, made.time}, 0, 6);
    add_sample(&made, 10, 0x1100);
    add_sample(&made, 20, 0x1100);
    assert_filtered(&made, (struct sample_filter){.pids = {(uint32_t[]){10}, 1}, .time = ALL_TIME},
                    "app 1000: /app+100\n- 3000: [lost]\n");
}

Test(stream, generated_code_takes_the_name_of_its_time_or_the_first_later_one)
{
    RECORDING made = one_process();
    add_sample(&made, 10, 0x9004);
    add_note(&made, (struct recorder_note){NOTE_SYMBOL, 10, 0, 0x9000, 16, "first"});
    add_note(&made, (struct recorder_note){NOTE_SYMBOL, 10, 0, 0x9000, 16, "second"});
    add_sample(&made, 10, 0x9004);
    add_note(&made, (struct recorder_note){NOTE_SYMBOL, 10, 0, 0x9000, 16, ""});
    add_sample(&made, 10, 0x9004);
    assert_stream(&made, "app 1000: first\napp 1000: second\napp 1000: //anon+9004\n");
}

Test(stream, contested_code_is_never_named)
{
    RECORDING made = one_process();
    add_sample(&made, 10, 0x9004);
    add_note(&made, (struct recorder_note){NOTE_CONTESTED, 10, 0, 0x9000, 16});
    add_sample(&made, 10, 0x9004);
    add_note(&made, (struct recorder_note){NOTE_SYMBOL, 10, 0, 0x9000, 32, "sure"});
    add_sample(&made, 10, 0x9004);
    add_sample(&made, 10, 0x9014);
    add_note(&made, (struct recorder_note){NOTE_CONTESTED, 10, 0, 0x9010, 16, "sure"});
    assert_stream(
        &made,
        "app 1000: //anon+9004\napp 1000: //anon+9004\napp 1000: sure\napp 1000: //anon+9014\n");
}

Test(stream, a_file_that_is_no_binary_is_named_by_its_runtime)
{
    RECORDING made = one_process();
    add_note(&made, (struct recorder_note){NOTE_BINARY_ID, 10, .text = "", .detail = "/cache"});
    add_mapping(&made, 10, 0x5000, "/cache", NULL);
    add_note(&made, (struct recorder_note){NOTE_SYMBOL, 10, 0, 0x5000, 16, "hot"});
    add_sample(&made, 10, 0x5004);
    assert_stream(&made, "app 1000: hot\n");
}

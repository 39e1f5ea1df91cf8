/* One recording's path from the kernel to the file. record.c decides when it starts and stops. */
#pragma once

#include "record/events/capture.h"
#include "record/file/writer.h"
#include "record/record.h"
#include "record/runtimes/code_lists.h"
#include "record/runtimes/scripts.h"
#include "record/stacks/stacks.h"
#include "record/waits/waits.h"

struct record_session {
    const struct record_options *options;
    const struct host_platform *platform;
    struct recording_writer *writer;
    struct capture *capture;
    struct binary_set binaries;
    struct script_reader scripts;
    struct tracker tracker;
    struct kernel_names kernel_names;
    struct live_unwinder stacks;
    struct wait_tracker waits;

    struct error *write_failure; /* Nothing is written after one. */
    struct sample_id last_origin;
    uint64_t sample_counts[MOST_SAMPLED_EVENTS], lost_counts[MOST_SAMPLED_EVENTS];
    uint64_t outside_count;
    uint64_t next_save_time, save_count, stop_time;
};

/* Describes the recording to the writer, and notes its facts and the kernel's mappings. */
struct record_session *session_create(const struct record_options *options, struct capture *capture,
                                      struct recording_writer *writer,
                                      struct code_lists *code_lists);

/* Starts the events if the target is running already. A command's exec starts them by itself. */
void session_start(struct record_session *session, bool is_running);

/* Waits for the binary hook. */
void session_destroy(struct record_session *session);
DEFINE_AUTO(struct record_session *, session_destroy)

/*
 * Handles all that the kernel has for us, and saves the file if that is due. Returns the most
 * nanoseconds that should pass before the next round.
 */
uint64_t session_run_round(struct record_session *session);

/* Stops the events, and saves the last round. */
void session_stop(struct record_session *session);

/* And then the names that came late, and the end of the file. */
void session_finish(struct record_session *session);

void session_summarize(struct record_session *session, struct record_result *result);

/*
 * A recording as a stream of samples: time, task, event, weight and frames, one at a time.
 *
 * stream.c reads the records in time order. Those that describe tasks and code go to system.c,
 * which keeps the processes (process.h), the kernel's code (kernel.h) and the binaries that they
 * map (binaries.h). Samples are filtered (filter.h), weighed (totals.h), and given their frames by
 * converter/stacks. Frames are interned (frames.h), so memory follows the distinct ones. waits.h
 * holds a wait until its length is known, and android.h has what is peculiar to simpleperf.
 *
 * A consumer sees only this header. It gets frames as numbers, and asks what they are once the
 * stream has run: a binary's ID or a JIT's names may come at the very end of a recording.
 */
#pragma once

#include "converter/replay/account.h"
#include "converter/replay/binaries.h"
#include "converter/replay/frames.h"
#include "converter/replay/options.h"
#include "converter/replay/script_frames.h"
#include "lib/profile/profile.h"

/* Its texts are "" where the recording does not tell. */
struct sample_task {
    uint32_t pid, tid;
    const char *process_name, *thread_name, *container;
    /* While both stay the same, so does all of the above, unless samples carry cgroups. */
    uint64_t thread_serial, names_version;
};

/*
 * It lasts only for the call. Its event's `sample_type` says if it has a time, a CPU and a task.
 *
 * If its event has a `wait_form`, it is a wait that began at `time` and lasted `weight`
 * nanoseconds. A wait comes when it has ended, and so after other threads' later samples.
 * One that perfport recorded counts as the ticks of the sampling clock that it spans.
 */
struct stream_sample {
    const struct recorded_event *event;
    const char *pmu; /* The kind of core, on a hybrid CPU; else NULL. */
    uint64_t time;
    uint32_t cpu;
    const struct sample_task *task; /* NULL for lost samples. */
    uint64_t count, weight;         /* Lost samples come last, as FRAME_LOST. */
    const frame_id *frames;         /* Leaf first. */
    size_t depth;
    uint64_t first_time; /* Of the recording's first sample, kept or not. */
    bool is_sum;         /* Of several waits, so that it has no time and no CPU. */
    enum wait_state state;
    bool is_among_waits; /* It is a wait, or another event of the recording is one. */
};

struct sample_consumer {
    void (*take)(void *context, const struct stream_sample *sample);
    uint64_t (*memory)(const void *context); /* In bytes, to count against the limit. */
    void *context;
};

struct sample_stream;

/* The arguments outlive the stream, and the account starts zeroed. */
struct sample_stream *sample_stream_create(struct recording *recording,
                                           const struct replay_options *options,
                                           struct replay_account *account);
void sample_stream_destroy(struct sample_stream *stream);
DEFINE_AUTO(struct sample_stream *, sample_stream_destroy)

/* Reads the recording to its end, and completes the account. The rest is for afterwards. */
MUST_CHECK struct error *sample_stream_run(struct sample_stream *stream,
                                           struct sample_consumer consumer);

struct frame_place {
    const struct code_segment *segment; /* NULL for a marker, or an address in no mapping. */
    uint64_t offset;                    /* In the file; where there is none, the address. */
    struct text_span name; /* Empty unless the device named it. Equal ones have one address. */
    const struct script_line *script; /* Unless NULL, this is all that there is to the frame. */
};

/* Frames and segments are numbered from 1 up to these. */
size_t sample_stream_frame_count(const struct sample_stream *stream);
size_t sample_stream_segment_count(const struct sample_stream *stream);
struct frame_place sample_stream_frame(struct sample_stream *stream, frame_id id);
struct binary_id sample_stream_binary_id(struct sample_stream *stream,
                                         const struct code_segment *segment);
/* The file that holds a segment's code, if it is at hand; else NULL. It lasts as long as the
 * stream. */
struct elf_file *sample_stream_code(struct sample_stream *stream,
                                    const struct code_segment *segment);
/* The first segment of the busiest program, or NULL. */
const struct code_segment *sample_stream_main_segment(const struct sample_stream *stream);
const struct recording_facts *sample_stream_facts(const struct sample_stream *stream);
/*
 * Names a profile's kernel frames from a kallsyms that came with the recording or, if the options
 * say so and the recorded kernel runs here, from that.
 */
void sample_stream_name_kernel(struct sample_stream *stream, struct profile *profile);

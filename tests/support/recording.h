/* Small recordings, made in memory with the recorder's own encoders. */
#pragma once

#include "lib/perfdata/emit.h"

#define TEST_PERIOD 1000

/* Each record is a little later than the last. Declare it SCOPED(test_recording_deinit). */
struct test_recording {
    byte_buffer bytes;
    uint64_t time;
};

/* In perf's pipe format, with one cpu-clock event. */
struct test_recording test_recording_begin(void);
void test_recording_deinit(struct test_recording *recording);

void add_change(struct test_recording *recording, struct task_change change);
void add_exec(struct test_recording *recording, uint32_t pid, const char *name);
/* 4 KiB of code from the start of the file. `build_id` may be NULL. */
void add_mapping(struct test_recording *recording, uint32_t pid, uint64_t start, const char *path,
                 const char *build_id);
void add_note(struct test_recording *recording, struct recorder_note note);
void add_chain(struct test_recording *recording, uint32_t pid, struct call_chain chain);

#define add_sample(recording, pid, ...)                                                            \
    add_chain(recording, pid,                                                                      \
              (struct call_chain){(const uint64_t[]){__VA_ARGS__},                                 \
                                  COUNT_OF(((const uint64_t[]){__VA_ARGS__}))})

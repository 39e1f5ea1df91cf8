/* The two ways that a runtime says where it put generated code. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/cursor.h"

struct jit_function {
    uint64_t start, size;
    uint64_t time;    /* When it was put there, on CLOCK_MONOTONIC; 0 if unknown. */
    const char *name; /* Lasts only for the call. */
};

typedef void jit_visitor(void *context, const struct jit_function *function);

/*
 * Visits the "START SIZE NAME" lines of a perf map, and skips others. Alters `text`. A last line
 * with no newline may be cut off: its range is returned, with no name. Otherwise the size is 0.
 */
struct jit_function perf_map_parse(byte_buffer *text, jit_visitor *visit, void *context);

/* Follows a jitdump file, which may still be growing. Start it zeroed. */
struct jitdump {
    uint64_t offset;  /* Of the first record not yet visited. */
    uint64_t created; /* On the same clock as its functions. */
    bool big_endian, has_usable_times;
    struct jitdump_names *names; /* For code that is moved. */
};

/* Visits the whole records that `fd` has gained. False if it is no jitdump, or is damaged. */
bool jitdump_read(struct jitdump *dump, int fd, jit_visitor *visit, void *context);
void jitdump_deinit(struct jitdump *dump);

/* Whether a mapped path is a runtime's "jit-PID.dump", which it maps so that profilers see it. */
bool jitdump_is_named(const char *path);

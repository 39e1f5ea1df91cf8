/* The sections after a recording's data, which perf's tools and others expect. */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/buffer.h"
#include "lib/perfdata/change.h"
#include "record/host/platform.h"

struct listed_binary {
    const char *path;
    struct recorded_build_id build_id;
    bool is_kernel;
};

typedef VEC(struct listed_binary) binary_listing;

struct described_event {
    struct perf_event_attr attributes;
    const char *name;
    uint64_t id; /* 0 for a lone event whose attributes tell its name. */
};

struct recording_description {
    VEC(struct described_event) events;
    const struct host_platform *platform;
    const char *recorder_name;
    uint64_t start_time, start_wall_time;
    bool is_compressed;

    /* Known only at the end. */
    uint64_t first_sample_time, last_sample_time;
    binary_listing binaries;
};

/* The most that one compressed record holds, which then fits in a record whatever it is. */
#define COMPRESSED_PIECE_BYTES (60 * KIB)
#define COMPRESSION_LEVEL 1

/* Appends the feature's contents, or nothing if the recording does not have it. */
void feature_emit(byte_buffer *out, enum perf_feature feature,
                  const struct recording_description *description);

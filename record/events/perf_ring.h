/* The buffer through which the kernel hands over one CPU's perf records. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/perfdata/record.h"

struct perf_ring {
    int fd; /* Of the event that owns the buffer. */
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    uint64_t tail;
    size_t peeked_size;
    byte_buffer joined; /* A record that wraps around the end. */
};

/* Takes `fd`, even on failure. `size` is a power of two, of a page or more. Returns errno or 0. */
MUST_CHECK int perf_ring_init(struct perf_ring *ring, int fd, size_t size);
void perf_ring_deinit(struct perf_ring *ring);

/* How many more bytes the kernel could write. */
size_t perf_ring_room(const struct perf_ring *ring);

/* The oldest record, if there is one. It stays until perf_ring_advance. */
bool perf_ring_peek(struct perf_ring *ring, struct perf_record *record);
void perf_ring_advance(struct perf_ring *ring);

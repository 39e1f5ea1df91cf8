/*
 * The reading side of a BPF ring buffer. libbpf's cannot leave a record for later, which merging
 * by time needs, and maps the data twice, which doubles our resident size.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/memory.h"

struct bpf_ring {
    void *consumer_page, *producer_page; /* The data follows the second. */
    size_t page_size, size, mapped_size;
    unsigned kernel_word_size; /* That of the two positions. */
    uint64_t position;
    size_t peeked_size;
};

/* The descriptor stays the caller's. Returns errno or 0. */
MUST_CHECK int bpf_ring_init(struct bpf_ring *ring, int fd, size_t size, size_t largest_record,
                             unsigned kernel_word_size);
void bpf_ring_deinit(struct bpf_ring *ring);

/* The oldest record, if it is complete. It stays until bpf_ring_advance. */
bool bpf_ring_peek(struct bpf_ring *ring, struct cursor *record);
void bpf_ring_advance(struct bpf_ring *ring);

/* The protocol is described in Linux's Documentation/bpf/ringbuf.rst. */
#include "record/events/bpf_ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

int bpf_ring_init(struct bpf_ring *ring, int fd, size_t size, size_t largest_record,
                  unsigned kernel_word_size)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    /* The kernel repeats the data after its end, so that a record that wraps reads as one. */
    const size_t repeated = round_up(BPF_RINGBUF_HDR_SZ + largest_record, page_size);
    *ring = (struct bpf_ring){
        .page_size = page_size,
        .size = size,
        .mapped_size = page_size + size + MIN_OF(repeated, size),
        .kernel_word_size = kernel_word_size,
    };
    void *page = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return errno;
    ring->consumer_page = page;
    page = mmap(NULL, ring->mapped_size, PROT_READ, MAP_SHARED, fd, (off_t)page_size);
    if (page == MAP_FAILED)
        return errno;
    ring->producer_page = page;
    return 0;
}

void bpf_ring_deinit(struct bpf_ring *ring)
{
    if (ring->consumer_page)
        munmap(ring->consumer_page, ring->page_size);
    if (ring->producer_page)
        munmap(ring->producer_page, ring->mapped_size);
}

static bool is_empty(const struct bpf_ring *ring)
{
    if (ring->kernel_word_size == sizeof(uint32_t))
        return __atomic_load_n((uint32_t *)ring->producer_page, __ATOMIC_ACQUIRE) ==
               (uint32_t)ring->position;
    return __atomic_load_n((uint64_t *)ring->producer_page, __ATOMIC_ACQUIRE) == ring->position;
}

bool bpf_ring_peek(struct bpf_ring *ring, struct cursor *record)
{
    if (is_empty(ring))
        return false;
    const uint8_t *header = (const uint8_t *)ring->producer_page + ring->page_size +
                            ((size_t)ring->position & (ring->size - 1));
    /* The program never discards a record. */
    const uint32_t size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
    if (size & BPF_RINGBUF_BUSY_BIT)
        return false;
    ring->peeked_size = round_up(BPF_RINGBUF_HDR_SZ + size, sizeof(uint64_t));
    *record = cursor_over(header + BPF_RINGBUF_HDR_SZ, size, HOST_IS_BIG_ENDIAN);
    return true;
}

void bpf_ring_advance(struct bpf_ring *ring)
{
    ring->position += ring->peeked_size;
    ring->peeked_size = 0;
    if (ring->kernel_word_size == sizeof(uint32_t))
        __atomic_store_n((uint32_t *)ring->consumer_page, (uint32_t)ring->position,
                         __ATOMIC_RELEASE);
    else
        __atomic_store_n((uint64_t *)ring->consumer_page, ring->position, __ATOMIC_RELEASE);
}

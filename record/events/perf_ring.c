#include "record/events/perf_ring.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/file.h"

static size_t control_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

int perf_ring_init(struct perf_ring *ring, int fd, size_t size)
{
    *ring = (struct perf_ring){.fd = fd, .size = size};
    void *memory = mmap(NULL, control_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    ring->control = memory;
    ring->data = (const uint8_t *)memory + control_size();
    return 0;
}

void perf_ring_deinit(struct perf_ring *ring)
{
    if (ring->control)
        munmap(ring->control, control_size() + ring->size);
    file_close(&ring->fd);
    vec_free(&ring->joined);
}

static const uint8_t *contiguous(struct perf_ring *ring, size_t offset, size_t size)
{
    const size_t before_end = ring->size - offset;
    if (size <= before_end)
        return ring->data + offset;
    ring->joined.count = 0;
    buffer_append(&ring->joined, ring->data + offset, before_end);
    buffer_append(&ring->joined, ring->data, size - before_end);
    return ring->joined.items;
}

size_t perf_ring_room(const struct perf_ring *ring)
{
    const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    /* A 32-bit kernel's positions wrap at 4 GiB, which no ring's size reaches. */
    return ring->size - (uint32_t)(head - ring->tail);
}

bool perf_ring_peek(struct perf_ring *ring, struct perf_record *record)
{
    if (perf_ring_room(ring) == ring->size)
        return false;
    const size_t offset = (size_t)ring->tail & (ring->size - 1);
    struct perf_event_header header;
    memcpy(&header, ring->data + offset, sizeof header);
    ring->peeked_size = header.size;
    const struct cursor whole =
        cursor_over(contiguous(ring, offset, header.size), header.size, HOST_IS_BIG_ENDIAN);
    *record = (struct perf_record){header.type, header.misc, cursor_at(whole, sizeof header)};
    return true;
}

void perf_ring_advance(struct perf_ring *ring)
{
    ring->tail += ring->peeked_size;
    ring->peeked_size = 0;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

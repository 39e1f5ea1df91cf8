#include "record/events/capture.h"

#include <poll.h>

#include "lib/base/clock.h"
#include "record/runtimes/runtime.h"

/* By default, buffers grow with the number of CPUs from the first size to the second. */
#define SMALLEST_DEFAULT_BUFFER (4 * MIB)
#define LARGEST_DEFAULT_BUFFER (16 * MIB)
#define BPF_BYTES_PER_CPU (512 * KIB)
/* A perf event takes the room of a whole copy for each sample, however little is in use. */
#define PERF_BYTES_PER_CPU (4 * MIB)
#define SMALLEST_DEFAULT_PERF_RING (256 * KIB)
#define SMALLEST_BPF_RING (256 * KIB)
/* It holds nearly every stack, and a thread's copy costs its full size when memory follows. */
#define USUAL_PERF_STACK_BYTES (32 * KIB)
#define FRAME_POINTER_RING (256 * KIB)
/* A mapping's path can take 4 KiB. Twice that allows for a record that is freed as we look. */
#define FULL_RING_ROOM (9 * KIB)
#define CPU_CHECK_INTERVAL (50 * NANOS_PER_MILLI)

static size_t power_of_two_below(size_t size)
{
    return size ? (size_t)1 << (63 - __builtin_clzll(size)) : 0;
}

static size_t default_buffer_bytes(const struct host_platform *platform, size_t bytes_per_cpu)
{
    const size_t cpus = MIN_OF(platform->online_count, LARGEST_DEFAULT_BUFFER / bytes_per_cpu);
    return MAX_OF(cpus * bytes_per_cpu, SMALLEST_DEFAULT_BUFFER);
}

static size_t bpf_ring_bytes(const struct host_platform *platform,
                             const struct record_options *options)
{
    const size_t wanted = options->buffer_bytes ? options->buffer_bytes
                                                : default_buffer_bytes(platform, BPF_BYTES_PER_CPU);
    return power_of_two_below(MAX_OF(wanted, SMALLEST_BPF_RING));
}

static size_t perf_ring_bytes(const struct capture *capture, const struct host_platform *platform,
                              const struct host_access *access,
                              const struct record_options *options)
{
    const bool is_unused = capture->sampler && !access->pid_namespace_inode &&
                           !bpf_sampler_leaves_kernel_samples(capture->sampler);
    if (is_unused)
        return 0;
    const size_t cpus = platform->online_count;
    if (options->buffer_bytes)
        return power_of_two_below(options->buffer_bytes / cpus);
    if (!capture->stack_bytes)
        return FRAME_POINTER_RING;
    const size_t total = default_buffer_bytes(platform, PERF_BYTES_PER_CPU);
    const size_t share = power_of_two_below(total / cpus / (capture->sampler ? 2 : 1));
    return MAX_OF(share, SMALLEST_DEFAULT_PERF_RING);
}

struct error *capture_init(struct capture *capture, const struct host_platform *platform,
                           const struct host_access *access, const struct record_options *options)
{
    *capture = (struct capture){0};
    if (options->unwind != UNWIND_MODE_FP)
        capture->stack_bytes = options->stack_bytes ? options->stack_bytes : SAMPLER_STACK_BYTES;
    if (options->unwind == UNWIND_MODE_LATER)
        capture->stack_bytes = MIN_OF(capture->stack_bytes, LARGEST_STACK_COPY);
    if (options->backend != BACKEND_PERF) {
        const struct bpf_sampler_options wanted = {
            platform,
            access,
            capture->stack_bytes,
            bpf_ring_bytes(platform, options),
            options->observer,
            options->runtimes && options->unwind == UNWIND_MODE_AUTO,
            runtimes_include(options->runtimes, &runtime_go)};
        capture->why_not_bpf = bpf_sampler_create(&wanted, &capture->sampler);
        if (capture->why_not_bpf && options->backend == BACKEND_BPF)
            return TAKE(capture->why_not_bpf);
    }
    if (!capture->sampler && !options->stack_bytes)
        capture->stack_bytes = MIN_OF(capture->stack_bytes, USUAL_PERF_STACK_BYTES);
    const struct event_settings settings = {
        .frequency = options->frequency,
        .stack_bytes = capture->stack_bytes,
        .ring_bytes = perf_ring_bytes(capture, platform, access, options),
        .program = capture->sampler ? bpf_sampler_program(capture->sampler) : -1,
    };
    TRY(perf_events_init(&capture->events, platform, access, settings));
    if (!capture->sampler)
        capture->stack_bytes = capture->events.settings.stack_bytes;
    const struct perf_event_attr clock = perf_events_clock(&capture->events);
    event_parse_attribute(cursor_over(&clock, clock.size, HOST_IS_BIG_ENDIAN), &capture->clock);
    return NULL;
}

void capture_deinit(struct capture *capture)
{
    perf_events_deinit(&capture->events);
    bpf_sampler_destroy(TAKE(capture->sampler));
    error_destroy(TAKE(capture->why_not_bpf));
}

void capture_start(struct capture *capture)
{
    event_set_start(&capture->events.set);
    capture->cpus_checked = platform_time(capture->events.platform);
}

void capture_stop(struct capture *capture)
{
    event_set_stop(&capture->events.set);
    capture->cpus_checked = 0;
}

void capture_wait(const struct capture *capture, int other_fd, uint64_t timeout_nanos)
{
    AUTO_VEC VEC(struct pollfd) feeds = {0};
    vec_push(&feeds, (struct pollfd){other_fd, POLLIN});
    if (capture->sampler)
        vec_push(&feeds, (struct pollfd){bpf_sampler_ring(capture->sampler), POLLIN});
    vec_each (rings, &capture->events.cpus) {
        vec_push(&feeds, (struct pollfd){rings->samples.fd, POLLIN});
        vec_push(&feeds, (struct pollfd){rings->changes.fd, POLLIN});
    }
    const uint64_t millis = (timeout_nanos + NANOS_PER_MILLI - 1) / NANOS_PER_MILLI;
    poll(feeds.items, feeds.count, (int)millis);
}

/*
 * The kernel tells of a loss only with the next change that fits, long after the first that did
 * not. So a ring that was nearly full is taken to have dropped some, from the last change before
 * its final stretch until it has been emptied.
 */
static void read_changes(const struct host_platform *platform, struct cpu_rings *rings,
                         const struct change_listener *listener)
{
    struct perf_ring *ring = &rings->changes;
    uint64_t safe_end = UINT64_MAX, gap_start = rings->last_change_time;
    for (struct perf_record record; perf_ring_peek(ring, &record); perf_ring_advance(ring)) {
        struct task_change change;
        record.time = record_time(&record, SAMPLE_ID_FIELDS);
        if (record.type == RECORD_LOST && !rings->was_full && safe_end == UINT64_MAX)
            listener->on_gap(listener->context, rings->last_change_time, record.time);
        if (record_is_change(&record) && change_parse(&record, &change)) {
            change.origin.cpu = (uint32_t)rings->cpu;
            listener->on_change(listener->context, &change);
        }
        /* It can also fill up meanwhile, if we are stopped or a binary is slow to open. */
        if (safe_end == UINT64_MAX && perf_ring_room(ring) < FULL_RING_ROOM)
            safe_end = ring->tail + ring->size - FULL_RING_ROOM;
        gap_start = ring->tail < safe_end ? record.time : gap_start;
        rings->last_change_time = record.time;
        rings->was_full = false;
    }
    if (safe_end == UINT64_MAX)
        return;
    rings->was_full = true;
    listener->on_gap(listener->context, gap_start, platform_time(platform));
}

void capture_read_changes(struct capture *capture, struct change_listener listener)
{
    const uint64_t now = platform_time(capture->events.platform);
    if (capture->cpus_checked && now - capture->cpus_checked >= CPU_CHECK_INTERVAL) {
        /* Nothing told us of what happened on that CPU since it came online. */
        if (perf_events_cover_new_cpus(&capture->events))
            listener.on_gap(listener.context, capture->cpus_checked,
                            platform_time(capture->events.platform));
        capture->cpus_checked = now;
    }
    vec_each (rings, &capture->events.cpus)
        read_changes(capture->events.platform, rings, &listener);
}

/* Counts the records that are no samples on the way to the next that is. */
static bool peek_perf_sample(struct capture *capture, struct perf_ring *ring,
                             struct live_sample *sample)
{
    for (struct perf_record record; perf_ring_peek(ring, &record); perf_ring_advance(ring)) {
        record.event = &capture->clock;
        if (record.type == RECORD_SAMPLE && sample_decode(&record, sample))
            return true;
        if (record.type == RECORD_LOST) {
            cursor_skip(&record.body, sizeof(uint64_t)); /* The event's ID. */
            capture->lost_in_rings += cursor_u64(&record.body);
        }
        capture->throttle_count += record.type == RECORD_THROTTLE;
    }
    return false;
}

/* A ring with a sample that is due. */
struct feed {
    struct perf_ring *ring; /* NULL for the BPF program's. */
    struct live_sample next;
};

static bool peek(struct capture *capture, struct feed *feed, uint64_t time)
{
    const bool has_sample = feed->ring ? peek_perf_sample(capture, feed->ring, &feed->next)
                                       : bpf_sampler_peek(capture->sampler, &feed->next);
    return has_sample && feed->next.fields.origin.time <= time;
}

void capture_read_samples(struct capture *capture, uint64_t time, sample_visitor *visit,
                          void *context)
{
    AUTO_VEC VEC(struct feed) feeds = {0};
    struct feed feed = {0};
    if (capture->sampler && peek(capture, &feed, time))
        vec_push(&feeds, feed);
    vec_each (rings, &capture->events.cpus) {
        feed.ring = &rings->samples;
        if (peek(capture, &feed, time))
            vec_push(&feeds, feed);
    }
    while (feeds.count) {
        struct feed *oldest = feeds.items;
        vec_each (other, &feeds)
            if (other->next.fields.origin.time < oldest->next.fields.origin.time)
                oldest = other;
        visit(context, &oldest->next);
        if (oldest->ring)
            perf_ring_advance(oldest->ring);
        else
            bpf_sampler_advance(capture->sampler);
        if (!peek(capture, oldest, time))
            *oldest = feeds.items[--feeds.count];
    }
}

uint64_t capture_losses(const struct capture *capture, bool is_final)
{
    /* A ring tells of a loss only with the next record that fits, and none may follow. */
    const uint64_t counted = is_final ? event_set_totals(&capture->events.set).lost : 0;
    return MAX_OF(counted, capture->lost_in_rings) +
           (capture->sampler ? bpf_sampler_losses(capture->sampler) : 0);
}

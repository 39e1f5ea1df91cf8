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
/* Shared among the CPUs. At 100,000 switches a second, it fills in over half a second. */
#define SWITCH_BUFFER (4 * MIB)
#define SMALLEST_SWITCH_RING (512 * KIB)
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

static bool program_takes_all(const struct capture *capture, const struct host_access *access)
{
    vec_each (event, &capture->sampled)
        if (event->type == EVENT_TRACEPOINT)
            return false;
    return capture->sampler && !access->pid_namespace_inode &&
           !bpf_sampler_leaves_kernel_samples(capture->sampler);
}

static size_t perf_ring_bytes(const struct capture *capture, const struct host_platform *platform,
                              const struct record_options *options)
{
    const size_t cpus = platform->online_count;
    if (options->buffer_bytes)
        return power_of_two_below(options->buffer_bytes / cpus / capture->sampled.count);
    if (!capture->stack_bytes)
        return FRAME_POINTER_RING;
    const size_t total = default_buffer_bytes(platform, PERF_BYTES_PER_CPU);
    const size_t sharers = MAX_OF(capture->sampler ? 2 : 1, capture->sampled.count / 2);
    return MAX_OF(power_of_two_below(total / cpus / sharers), SMALLEST_DEFAULT_PERF_RING);
}

static struct event_settings settings_for(const struct capture *capture,
                                          const struct host_platform *platform,
                                          const struct host_access *access,
                                          const struct record_options *options)
{
    const size_t switch_share = power_of_two_below(SWITCH_BUFFER / platform->online_count);
    struct event_settings settings = {
        .sampled = &capture->sampled,
        .frequency = options->frequency,
        .stack_bytes = capture->stack_bytes,
        .switch_ring_bytes =
            options->records_waits ? MAX_OF(switch_share, SMALLEST_SWITCH_RING) : 0,
        .program_takes_all = program_takes_all(capture, access),
    };
    if (!settings.program_takes_all)
        settings.ring_bytes = perf_ring_bytes(capture, platform, options);
    for (size_t i = 0; i < capture->sampled.count; i++)
        settings.programs[i] = capture->sampler ? bpf_sampler_program(capture->sampler, i) : -1;
    return settings;
}

struct error *capture_init(struct capture *capture, const struct host_platform *platform,
                           const struct host_access *access, const struct record_options *options)
{
    *capture = (struct capture){0};
    TRY(sampled_events_choose(options, &capture->sampled));
    if (options->unwind != UNWIND_MODE_FP)
        capture->stack_bytes = options->stack_bytes ? options->stack_bytes : SAMPLER_STACK_BYTES;
    if (options->unwind == UNWIND_MODE_LATER)
        capture->stack_bytes = MIN_OF(capture->stack_bytes, LARGEST_STACK_COPY);
    if (options->backend != BACKEND_PERF) {
        const struct bpf_sampler_options wanted = {platform,
                                                   access,
                                                   capture->stack_bytes,
                                                   bpf_ring_bytes(platform, options),
                                                   options->observer,
                                                   options->runtimes &&
                                                       options->unwind == UNWIND_MODE_AUTO,
                                                   runtimes_include(options->runtimes, &runtime_go),
                                                   &capture->sampled};
        capture->why_not_bpf = bpf_sampler_create(&wanted, &capture->sampler);
        if (capture->why_not_bpf && options->backend == BACKEND_BPF)
            return TAKE(capture->why_not_bpf);
    }
    if (!capture->sampler && !options->stack_bytes)
        capture->stack_bytes = MIN_OF(capture->stack_bytes, USUAL_PERF_STACK_BYTES);
    TRY(perf_events_init(&capture->events, platform, access,
                         settings_for(capture, platform, access, options)));
    if (!capture->sampler)
        capture->stack_bytes = capture->events.settings.stack_bytes;
    for (size_t i = 0; i < capture->sampled.count; i++) {
        const struct perf_event_attr given =
            perf_events_attributes(&capture->events, &capture->sampled.items[i]);
        event_parse_attribute(cursor_over(&given, given.size, HOST_IS_BIG_ENDIAN),
                              &capture->layouts[i]);
    }
    return NULL;
}

void capture_deinit(struct capture *capture)
{
    perf_events_deinit(&capture->events);
    bpf_sampler_destroy(TAKE(capture->sampler));
    error_destroy(TAKE(capture->why_not_bpf));
    sampled_events_deinit(&capture->sampled);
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
        for (size_t i = 0; i < capture->sampled.count; i++)
            vec_push(&feeds, (struct pollfd){rings->samples[i].fd, POLLIN});
        if (rings->switches.size)
            vec_push(&feeds, (struct pollfd){rings->switches.fd, POLLIN});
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

uint64_t capture_losses(const struct capture *capture, size_t event, bool is_final)
{
    /* A ring tells of a loss only with the next record that fits, and none may follow. */
    const uint64_t counted = is_final ? event_set_read(&capture->events.set, event).lost : 0;
    return MAX_OF(counted, capture->lost_in_rings[event]) +
           (capture->sampler ? bpf_sampler_losses(capture->sampler, (uint32_t)event) : 0);
}

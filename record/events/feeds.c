/* Merges the rings of samples and of switches by time, for capture.h. */
#include "record/events/capture.h"

/* A ring with something that is due. */
struct feed {
    struct cpu_rings *rings; /* NULL for the BPF program's. */
    struct perf_ring *ring;
    struct live_sample next;
};

/* Counts the records that are no samples on the way to the next that is. */
static bool peek_sample(struct capture *capture, struct feed *feed)
{
    const size_t event = (size_t)(feed->ring - feed->rings->samples);
    for (struct perf_record record; perf_ring_peek(feed->ring, &record);
         perf_ring_advance(feed->ring)) {
        record.event = &capture->layouts[event];
        if (record.type == RECORD_SAMPLE && sample_decode(&record, &feed->next)) {
            feed->next.event = (uint32_t)event;
            return true;
        }
        if (record.type == RECORD_LOST) {
            cursor_skip(&record.body, sizeof(uint64_t)); /* The event's ID. */
            capture->lost_in_rings[event] += cursor_u64(&record.body);
        }
        capture->throttle_count +=
            record.type == RECORD_THROTTLE && !capture->sampled.items[event].is_wait;
    }
    return false;
}

/* The ring has only switches and losses. Each ends in the task, the time and the CPU. */
static bool peek_switch(struct feed *feed)
{
    struct perf_record record;
    if (!perf_ring_peek(feed->ring, &record))
        return false;
    struct sample_id *origin = &feed->next.fields.origin;
    struct cursor end = cursor_at(record.body, record.body.left - 3 * sizeof(uint64_t));
    origin->pid = cursor_u32(&end);
    origin->tid = cursor_u32(&end);
    origin->time = cursor_u64(&end);
    origin->cpu = cursor_u32(&end);
    feed->next.kind = record.type == RECORD_LOST              ? LIVE_SWITCHES_LOST
                      : !(record.misc & MISC_SWITCH_OUT)      ? LIVE_RESUMED
                      : record.misc & MISC_SWITCH_OUT_PREEMPT ? LIVE_PREEMPTED
                                                              : LIVE_BLOCKED;
    if (record.type == RECORD_LOST)
        origin->time = feed->rings->last_switch_time;
    feed->rings->last_switch_time = origin->time;
    return true;
}

static bool peek(struct capture *capture, struct feed *feed, uint64_t time)
{
    const bool has_more = !feed->rings ? bpf_sampler_peek(capture->sampler, &feed->next)
                          : feed->ring == &feed->rings->switches ? peek_switch(feed)
                                                                 : peek_sample(capture, feed);
    return has_more && feed->next.fields.origin.time <= time;
}

typedef VEC(struct feed) feed_list;

static void add_if_due(struct capture *capture, struct feed feed, uint64_t time, feed_list *feeds)
{
    if ((feed.rings ? feed.ring->size != 0 : capture->sampler != NULL) &&
        peek(capture, &feed, time))
        vec_push(feeds, feed);
}

void capture_read_samples(struct capture *capture, uint64_t time, sample_visitor *visit,
                          void *context)
{
    AUTO_VEC feed_list feeds = {0};
    add_if_due(capture, (struct feed){0}, time, &feeds);
    vec_each (rings, &capture->events.cpus) {
        for (size_t i = 0; i < capture->sampled.count; i++)
            add_if_due(capture, (struct feed){rings, &rings->samples[i]}, time, &feeds);
        add_if_due(capture, (struct feed){rings, &rings->switches}, time, &feeds);
    }
    while (feeds.count) {
        struct feed *oldest = feeds.items;
        vec_each (other, &feeds)
            if (other->next.fields.origin.time < oldest->next.fields.origin.time)
                oldest = other;
        visit(context, &oldest->next);
        if (oldest->rings)
            perf_ring_advance(oldest->ring);
        else
            bpf_sampler_advance(capture->sampler);
        if (!peek(capture, oldest, time))
            *oldest = feeds.items[--feeds.count];
    }
}

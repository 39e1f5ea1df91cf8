#include "converter/stacks/deferred.h"

#define ENTRY_SIZE sizeof(uint64_t)
/* The mark and the cookie, which end the call chain. */
#define PROMISE_SIZE (2 * ENTRY_SIZE)
/* More than this means that the records that they wait for were lost. */
#define MOST_HELD 4096

static void hand_over(struct deferred_samples *deferred, struct held_sample *held,
                      struct cursor user_part)
{
    struct perf_sample sample;
    perf_sample_parse(&held->record, &sample);
    const bool is_swapped = sample.call_chain.big_endian != HOST_IS_BIG_ENDIAN;
    const uint64_t mark = is_swapped ? __builtin_bswap64(CONTEXT_USER) : CONTEXT_USER;
    AUTO_VEC byte_buffer chain = {0};
    buffer_append(&chain, sample.call_chain.next, sample.call_chain.left - PROMISE_SIZE);
    buffer_append(&chain, &mark, user_part.left ? sizeof mark : 0);
    buffer_append(&chain, user_part.next, user_part.left);
    sample.call_chain = cursor_over(chain.items, chain.count, sample.call_chain.big_endian);
    deferred->take(deferred->context, held->record.event, &sample);
    deferred->bytes_held -= held->record.body.left;
    free(held->copy);
}

void deferred_flush(struct deferred_samples *deferred)
{
    vec_each (held, &deferred->held)
        hand_over(deferred, held, (struct cursor){0});
    deferred->held.count = 0;
}

bool deferred_hold(struct deferred_samples *deferred, const struct perf_record *record,
                   const struct perf_sample *sample)
{
    if (sample->call_chain.left < PROMISE_SIZE)
        return false;
    struct cursor promise = cursor_at(sample->call_chain, sample->call_chain.left - PROMISE_SIZE);
    if (cursor_u64(&promise) != CONTEXT_USER_DEFERRED)
        return false;
    if (deferred->held.count == MOST_HELD)
        deferred_flush(deferred);
    struct held_sample held = {*record, xmemdup(record->body.next, record->body.left),
                               cursor_u64(&promise)};
    held.record.body.next = held.copy;
    deferred->bytes_held += record->body.left;
    vec_push(&deferred->held, held);
    return true;
}

bool deferred_complete(struct deferred_samples *deferred, const struct perf_record *record)
{
    struct cursor body = record->body;
    const uint64_t cookie = cursor_u64(&body);
    const uint64_t count = cursor_u64(&body);
    const struct cursor user_part = cursor_take_array(&body, count, ENTRY_SIZE);
    size_t kept = 0;
    vec_each (held, &deferred->held) {
        if (held->cookie == cookie)
            hand_over(deferred, held, user_part);
        else
            deferred->held.items[kept++] = *held;
    }
    deferred->held.count = kept;
    return !body.overrun;
}

void deferred_deinit(struct deferred_samples *deferred)
{
    vec_each (held, &deferred->held)
        free(held->copy);
    vec_free(&deferred->held);
}

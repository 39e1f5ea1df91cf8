#include "record/events/sample.h"

#include "lib/base/memory.h"

#define ORIGIN_SIZE 24

static struct sample_id read_origin(struct cursor *fields)
{
    struct sample_id origin;
    origin.pid = cursor_u32(fields);
    origin.tid = cursor_u32(fields);
    origin.time = cursor_u64(fields);
    origin.cpu = cursor_u32(fields);
    cursor_skip(fields, sizeof(uint32_t));
    return origin;
}

struct sample_id origin_decode(const struct raw_record *record)
{
    const uint64_t offset =
        record->type == RECORD_SAMPLE ? sizeof(uint64_t) : record->body.left - ORIGIN_SIZE;
    struct cursor fields = cursor_at(record->body, offset);
    return read_origin(&fields);
}

static const uint64_t *take_words(struct cursor *body, uint64_t count)
{
    return (const void *)cursor_take_array(body, count, sizeof(uint64_t)).next;
}

static void split_chain(const uint64_t *entries, size_t count, struct live_sample *sample)
{
    struct call_chain *chain = NULL;
    for (size_t i = 0; i < count; i++) {
        if (entries[i] >= CONTEXT_LOWEST) {
            chain = entries[i] == CONTEXT_KERNEL ? &sample->kernel_chain
                    : entries[i] == CONTEXT_USER ? &sample->user_chain
                                                 : NULL;
            /* A frame pointer that was none can lead to anything, even to a marker's value. */
            if (chain && chain->addresses)
                return;
            if (chain)
                chain->addresses = entries + i + 1;
        } else if (chain) {
            chain->count++;
        }
    }
}

static void read_user_state(struct cursor *body, size_t register_count, struct live_sample *sample)
{
    sample->abi = (enum register_abi)cursor_u64(body);
    if (sample->abi != REGISTER_ABI_NONE)
        sample->registers = take_words(body, register_count);
    const uint64_t room = cursor_u64(body);
    if (!room)
        return;
    struct cursor copy = cursor_take(body, room);
    const uint64_t used = cursor_u64(body);
    sample->stack = cursor_take(&copy, MIN_OF(used, room));
}

bool sample_decode(const struct raw_record *record, size_t register_count,
                   struct live_sample *sample)
{
    struct cursor body = record->body;
    *sample = (struct live_sample){
        .address = cursor_u64(&body),
        .in_kernel = (record->misc & MISC_MODE_MASK) != MODE_USER,
    };
    sample->origin = read_origin(&body);
    const uint64_t count = cursor_u64(&body);
    const uint64_t *entries = take_words(&body, count);
    if (entries)
        split_chain(entries, (size_t)count, sample);
    if (register_count)
        read_user_state(&body, register_count, sample);
    return !body.overrun;
}

uint64_t sample_register(const struct live_sample *sample, uint64_t mask, unsigned number)
{
    return sample->registers[__builtin_popcountll(mask & ((UINT64_C(1) << number) - 1))];
}

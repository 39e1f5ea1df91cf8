#include "record/events/sample.h"

#include "lib/perfdata/sample.h"

static void split_chain(const uint64_t *entries, size_t count, struct live_sample *sample)
{
    struct call_chain *chain = NULL;
    for (size_t i = 0; i < count; i++) {
        if (entries[i] >= CONTEXT_LOWEST) {
            chain = entries[i] == CONTEXT_KERNEL ? &sample->fields.kernel_chain
                    : entries[i] == CONTEXT_USER ? &sample->fields.user_chain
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

bool sample_decode(const struct perf_record *record, struct live_sample *sample)
{
    struct perf_sample parsed;
    if (!perf_sample_parse(record, &parsed))
        return false;
    *sample = (struct live_sample){{
        .origin = {parsed.pid, parsed.tid, parsed.time, parsed.cpu},
        .address = parsed.address,
        .in_kernel = parsed.mode != MODE_USER,
        .period = parsed.period,
        .abi = parsed.register_abi,
        .registers = (const void *)parsed.registers.next,
        .stack = parsed.stack,
    }};
    split_chain((const void *)parsed.call_chain.next, parsed.call_chain.left / sizeof(uint64_t),
                sample);
    return true;
}

uint64_t sample_register(const struct live_sample *sample, uint64_t mask, unsigned number)
{
    return sample->fields.registers[__builtin_popcountll(mask & ((UINT64_C(1) << number) - 1))];
}

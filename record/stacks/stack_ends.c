#include "record/stacks/stack_ends.h"

/* A thread that moves between stacks, as Go's do, seldom shows one end this often in a row. */
#define AGREEMENTS_NEEDED 3
#define MOST_MISTAKES 2
/* Paths through the outermost frames differ a little in what they read. */
#define MARGIN_BYTES 512

static uint64_t after_whole_stack(struct stack_end *known, struct stack_reading reading)
{
    const uint64_t end = reading.sp + reading.used_bytes;
    const bool agrees = end - known->seen + MARGIN_BYTES / 2 <= MARGIN_BYTES;
    if (!agrees)
        *known = (struct stack_end){known->tid, 0, known->mistakes, end, known->advised};
    if (known->agreements < AGREEMENTS_NEEDED)
        known->agreements++;
    const bool is_sure = known->agreements == AGREEMENTS_NEEDED && known->mistakes < MOST_MISTAKES;
    return is_sure ? known->seen + MARGIN_BYTES : known->advised;
}

/* The copy stopped at a gap, or at an end that was wrong: ask for all that a sample can hold. */
static uint64_t after_short_copy(struct stack_end *known, struct stack_reading reading,
                                 size_t most_bytes)
{
    const uint64_t copy_end = reading.sp + reading.copied_bytes;
    if (known->agreements == AGREEMENTS_NEEDED && copy_end == known->advised)
        known->mistakes++;
    known->agreements = 0;
    return known->advised > copy_end ? known->advised : reading.sp + most_bytes;
}

uint64_t stack_ends_learn(struct stack_ends *ends, struct stack_reading reading, size_t most_bytes)
{
    struct stack_end *known = &ends->threads[reading.tid % SAMPLER_KNOWN_THREADS];
    if (known->tid != reading.tid)
        *known = (struct stack_end){.tid = reading.tid};
    uint64_t advice = known->advised;
    if (reading.end == STOP_AT_ROOT)
        advice = after_whole_stack(known, reading);
    else if (reading.end == STOP_COPY_TOO_SMALL && reading.copied_bytes < most_bytes)
        advice = after_short_copy(known, reading, most_bytes);
    if (advice == known->advised)
        return 0;
    known->advised = advice;
    return advice;
}

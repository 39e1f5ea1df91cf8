#include "record/stacks/stack_ends.h"

#include "tests/support/support.h"

#define MOST (128 * KIB)
#define TOP UINT64_C(0x7f0000100000)

static uint64_t whole(struct stack_ends *ends, uint32_t tid, uint64_t top, size_t depth)
{
    return stack_ends_learn(
        ends, (struct stack_reading){tid, top - depth, MOST, depth, STOP_AT_ROOT}, MOST);
}

static uint64_t cut(struct stack_ends *ends, uint32_t tid, uint64_t sp, uint64_t copy_end)
{
    return stack_ends_learn(
        ends, (struct stack_reading){tid, sp, copy_end - sp, 0, STOP_COPY_TOO_SMALL}, MOST);
}

static uint64_t settle(struct stack_ends *ends, uint32_t tid, uint64_t top)
{
    uint64_t advice = 0;
    for (size_t depth = 1000; depth < 9000; depth += 1000)
        advice |= whole(ends, tid, top, depth);
    return advice;
}

Test(stack_ends, an_end_is_advised_once_several_stacks_agree)
{
    AUTO_FREE struct stack_ends *ends = NEW(struct stack_ends);
    cr_assert_eq(whole(ends, 7, TOP, 100), 0);
    const uint64_t advice = settle(ends, 7, TOP);
    cr_assert(advice >= TOP && advice <= TOP + KIB);
    cr_assert_eq(settle(ends, 7, TOP), 0);
}

Test(stack_ends, a_thread_that_moves_between_stacks_gets_no_advice)
{
    AUTO_FREE struct stack_ends *ends = NEW(struct stack_ends);
    for (uint64_t i = 0; i < 20; i++)
        cr_assert_eq(whole(ends, 7, TOP + i % 2 * 8 * KIB, 500), 0);
}

Test(stack_ends, a_copy_that_stopped_at_a_gap_asks_for_everything_once)
{
    AUTO_FREE struct stack_ends *ends = NEW(struct stack_ends);
    cr_assert_eq(cut(ends, 7, TOP, TOP + 4 * KIB), TOP + MOST);
    cr_assert_eq(cut(ends, 7, TOP + 16, TOP + 4 * KIB), 0);
    cr_assert_eq(cut(ends, 8, TOP, TOP + MOST), 0);
}

Test(stack_ends, a_thread_whose_ends_prove_wrong_is_given_up_on)
{
    AUTO_FREE struct stack_ends *ends = NEW(struct stack_ends);
    for (int mistake = 0; mistake < 2; mistake++) {
        const uint64_t advice = settle(ends, 7, TOP);
        cr_assert_neq(advice, 0);
        cr_assert_eq(cut(ends, 7, TOP - 64, advice), TOP - 64 + MOST);
    }
    cr_assert_eq(settle(ends, 7, TOP), 0);
    cr_assert_neq(settle(ends, 7 + SAMPLER_KNOWN_THREADS, TOP), 0);
}

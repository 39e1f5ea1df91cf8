#include "lib/jit/table.h"

#include "tests/support/support.h"

enum {
    FIRST = 1,
    SECOND,
    THIRD
};

static string_id name_at(struct jit_table *table, uint64_t time, uint64_t address)
{
    jit_table_advance(table, time);
    return jit_table_find(table, address).name;
}

Test(jit_table, a_timed_function_takes_over_at_its_time)
{
    SCOPED(jit_table_deinit) struct jit_table table = {0};
    jit_table_schedule(&table, (struct jit_entry){100, 200, 10, FIRST});
    jit_table_schedule(&table, (struct jit_entry){150, 250, 20, SECOND});
    cr_assert_eq(name_at(&table, 9, 160), 0);
    cr_assert_eq(name_at(&table, 19, 160), FIRST);
    cr_assert_eq(name_at(&table, 20, 160), SECOND);
    cr_assert_eq(jit_table_find(&table, 100).end, 150);
}

Test(jit_table, a_line_contests_only_what_another_function_had)
{
    SCOPED(jit_table_deinit) struct jit_table table = {0};
    jit_table_announce(&table, (struct jit_entry){100, 200, 10, FIRST});
    jit_table_announce(&table, (struct jit_entry){100, 200, 10, FIRST});
    cr_assert_eq(name_at(&table, 5, 160), FIRST);
    jit_table_announce(&table, (struct jit_entry){150, 250, 20, SECOND});
    cr_assert_eq(name_at(&table, 15, 140), FIRST);
    cr_assert_eq(name_at(&table, 15, 160), JIT_CONTESTED);
    cr_assert_eq(name_at(&table, 15, 210), SECOND);
    cr_assert_eq(name_at(&table, 20, 160), SECOND);
}

Test(jit_table, a_list_that_is_written_anew_keeps_only_what_it_repeats)
{
    SCOPED(jit_table_deinit) struct jit_table table = {0};
    for (string_id name = FIRST; name <= THIRD; name++)
        jit_table_announce(&table, (struct jit_entry){100 * name, 100 * name + 50, 10, name});
    jit_table_withdraw_all(&table);
    jit_table_announce(&table, (struct jit_entry){100, 150, 20, FIRST});
    jit_table_announce(&table, (struct jit_entry){300, 350, 20, SECOND});
    cr_assert_eq(name_at(&table, 15, 100), FIRST);
    cr_assert_eq(name_at(&table, 15, 200), 0);
    cr_assert_eq(name_at(&table, 15, 300), JIT_CONTESTED);
    cr_assert_eq(name_at(&table, 25, 200), 0);
}

/* A runtime writes lines at random moments, and a reader sees them in batches. */
Test(jit_table, a_name_is_never_another_than_the_true_one)
{
    enum {
        SIZE = 64,
        STEPS = 12
    };
    SCOPED(jit_table_deinit) struct jit_table table = {0};
    string_id truth[STEPS + 1][SIZE] = {0};
    uint64_t state = 7, named = 0;
    for (uint64_t round = 0; round < 2000; round++) {
        memcpy(truth[0], truth[STEPS], sizeof truth[0]);
        for (int step = 1; step <= STEPS; step++) {
            memcpy(truth[step], truth[step - 1], sizeof truth[0]);
            if (random_below(&state, 8))
                continue;
            const uint64_t start = random_below(&state, SIZE - 8),
                           end = start + 1 + random_below(&state, 8);
            const string_id name = 1 + (string_id)random_below(&state, 5);
            jit_table_announce(&table,
                               (struct jit_entry){start, end, (round + 1) * STEPS + 1, name});
            for (uint64_t address = start; address < end; address++)
                truth[step][address] = name;
        }
        for (int step = 1; step <= STEPS; step++) {
            const uint64_t address = random_below(&state, SIZE);
            const string_id name = name_at(&table, round * STEPS + step, address);
            cr_assert(name == JIT_CONTESTED || !truth[step][address] ||
                      name == truth[step][address]);
            named += name != JIT_CONTESTED;
        }
    }
    cr_assert_gt(named, 2000 * STEPS * 8 / 10);
}

#include "lib/base/map.h"
#include "lib/base/pool.h"
#include "tests/support/support.h"

Test(map, agrees_with_an_array_through_removals)
{
    enum {
        KEYS = 200
    };
    char values[KEYS];
    void *model[KEYS] = {0};
    SCOPED(map_deinit) struct map map = {0};
    uint64_t state = 2;
    for (int step = 0; step < 20000; step++) {
        const uint64_t key = random_below(&state, KEYS);
        void *value = random_below(&state, 2) ? &values[random_below(&state, KEYS)] : NULL;
        const void *before = value ? map_put(&map, key << 40, value) : map_remove(&map, key << 40);
        if (before != model[key])
            cr_assert_fail("step %d found another value", step);
        model[key] = value;
    }
    for (uint64_t key = 0; key < KEYS; key++)
        cr_assert_eq(map_get(&map, key << 40), model[key]);
}

Test(pool, interns_in_order_and_keeps_nul_bytes)
{
    SCOPED(pool_deinit) struct string_pool pool = {0};
    cr_assert_eq(pool_intern(&pool, ""), 0);
    cr_assert_eq(pool_intern(&pool, "a"), 1);
    const char *first = pool_text(&pool, 1);
    cr_assert_eq(pool_intern_bytes(&pool, "a\0b", 3), 2);
    for (int i = 0; i < 5000; i++) {
        AUTO_FREE char *text = xasprintf("%d", i);
        pool_intern(&pool, text);
    }
    cr_assert_eq(pool_intern(&pool, "4999"), 5002);
    cr_assert_eq(pool_text(&pool, 1), first);
    cr_assert_eq(pool_length(&pool, 2), 3);
}

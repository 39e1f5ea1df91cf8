#include "lib/perfdata/queue.h"

#include "tests/support/support.h"

Test(queue, gives_records_by_time_and_then_by_arrival)
{
    SCOPED(chunk_pool_deinit) struct chunk_pool pool = {0};
    SCOPED(queue_deinit) struct record_queue queue = {0};
    struct input_chunk *chunk = chunk_create(&pool);
    struct perf_record last = {0};
    uint64_t state = 3;
    uint32_t pushed = 0, popped = 0;
    for (uint64_t floor = 0; floor <= 2000; floor += 10) {
        for (int i = 0; i < 50 && floor < 1900; i++)
            queue_push(
                &queue,
                &(struct perf_record){++pushed, .time = floor + 1 + random_below(&state, 40)},
                chunk);
        for (struct perf_record record; queue_has_up_to(&queue, floor); last = record, popped++) {
            chunk_release(queue_pop(&queue, &record));
            if (record.time < last.time || (record.time == last.time && record.type < last.type))
                cr_assert_fail("record %u is out of order", record.type);
        }
    }
    chunk_release(chunk);
    cr_assert_eq(popped, pushed);
    cr_assert_eq(pool.bytes_in_use, 0);
}

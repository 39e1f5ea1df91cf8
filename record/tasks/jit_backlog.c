#include "record/tasks/jit_backlog.h"

#include "lib/base/clock.h"

/* One thread can run new code a moment before another has stamped its record. */
#define LOGGING_DELAY (10 * NANOS_PER_MILLI)

void jit_backlog_add(struct jit_backlog *backlog, uint64_t address, uint64_t time)
{
    struct unnamed_address *unnamed = map_get(&backlog->by_address, address);
    if (!unnamed) {
        unnamed = xmemdup(&(struct unnamed_address){address, time}, sizeof *unnamed);
        map_put(&backlog->by_address, address, unnamed);
        space_map(&backlog->addresses, (struct region){address, address + 1});
    }
    unnamed->last_time = time;
}

void jit_backlog_offer(struct jit_backlog *backlog, struct jit_entry function)
{
    for (const struct region *next = space_find_from(&backlog->addresses, function.start);
         next && next->start < function.end;
         next = space_find_from(&backlog->addresses, next->end)) {
        struct unnamed_address *unnamed = map_get(&backlog->by_address, next->start);
        if (function.time <= unnamed->first_time + (unnamed->name ? 0 : LOGGING_DELAY))
            unnamed->name = function.name;
        else if (!unnamed->name ||
                 (function.time <= unnamed->last_time && function.name != unnamed->name))
            unnamed->name = JIT_CONTESTED;
    }
}

void jit_backlog_settle(struct jit_backlog *backlog,
                        bool (*settle)(void *context, const struct unnamed_address *unnamed),
                        void *context)
{
    AUTO_VEC VEC(uint64_t) settled = {0};
    space_each (region, &backlog->addresses)
        if (settle(context, map_get(&backlog->by_address, region->start)))
            vec_push(&settled, region->start);
    vec_each (address, &settled) {
        free(map_remove(&backlog->by_address, *address));
        space_unmap(&backlog->addresses, *address, *address + 1);
    }
}

void jit_backlog_deinit(struct jit_backlog *backlog)
{
    map_each (entry, &backlog->by_address)
        free(entry->value);
    map_deinit(&backlog->by_address);
    space_deinit(&backlog->addresses);
}

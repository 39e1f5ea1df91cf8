#include "lib/jit/table.h"

/* An entry over more regions than this contests all its range, which bounds the time it takes. */
#define MOST_OVERLAPS 64

static void label(struct jit_table *table, uint64_t start, uint64_t end, struct jit_label name)
{
    space_map(&table->space, (struct region){start, end, .owner.label = name});
}

void jit_table_set(struct jit_table *table, struct jit_entry entry)
{
    if (entry.name)
        label(table, entry.start, entry.end, (struct jit_label){entry.name, entry.is_withdrawn});
    else
        space_unmap(&table->space, entry.start, entry.end);
}

void jit_table_schedule(struct jit_table *table, struct jit_entry entry)
{
    vec_push(&table->pending, entry);
}

/* The entry names the addresses that are free or already its own, and contests the others. */
static void lay_doubt(struct jit_table *table, struct jit_entry entry)
{
    const struct jit_label own = {entry.name, entry.is_withdrawn}, contested = {JIT_CONTESTED};
    uint64_t at = entry.start;
    for (int overlaps = 0; at < entry.end && overlaps < MOST_OVERLAPS; overlaps++) {
        const struct region *next = space_find_from(&table->space, at);
        const bool is_free = !next || next->start > at;
        const uint64_t end =
            !next ? entry.end : MIN_OF(is_free ? next->start : next->end, entry.end);
        label(table, at, end, is_free || next->owner.label.name == entry.name ? own : contested);
        at = end;
    }
    if (at < entry.end)
        label(table, entry.start, entry.end, contested);
}

void jit_table_announce(struct jit_table *table, struct jit_entry entry)
{
    lay_doubt(table, entry);
    table->has_unsure_entries = true;
    if (entry.time != UINT64_MAX)
        vec_push(&table->pending, entry);
}

void jit_table_date(struct jit_table *table, uint64_t time)
{
    for (size_t i = table->pending.count; i-- && table->pending.items[i].time == JIT_UNDATED;)
        table->pending.items[i].time = time;
}

void jit_table_withdraw_all(struct jit_table *table)
{
    space_each (region, &table->space)
        region->owner.label.is_withdrawn = region->owner.label.name != JIT_CONTESTED;
    vec_each (entry, &table->pending)
        entry->is_withdrawn = true;
}

void jit_table_advance(struct jit_table *table, uint64_t time)
{
    const size_t first = table->next_pending;
    while (table->next_pending < table->pending.count &&
           table->pending.items[table->next_pending].time <= time)
        jit_table_set(table, table->pending.items[table->next_pending++]);
    if (table->next_pending == first)
        return;
    /* What has just been put in place may have been replaced already. */
    for (size_t i = table->next_pending; table->has_unsure_entries && i < table->pending.count; i++)
        lay_doubt(table, table->pending.items[i]);
    if (table->next_pending < table->pending.count / 2)
        return;
    table->pending.count -= table->next_pending;
    memmove(table->pending.items, table->pending.items + table->next_pending,
            table->pending.count * sizeof *table->pending.items);
    table->next_pending = 0;
    if (!table->pending.count)
        vec_free(&table->pending);
}

struct jit_entry jit_table_find(const struct jit_table *table, uint64_t address)
{
    const struct region *region = space_find(&table->space, address);
    if (!region || region->owner.label.is_withdrawn)
        return (struct jit_entry){0};
    return (struct jit_entry){region->start, region->end, .name = region->owner.label.name};
}

static void move_name(string_id *name, const struct string_pool *from, struct string_pool *to)
{
    if (*name != JIT_CONTESTED)
        *name = pool_intern_bytes(to, pool_text(from, *name), pool_length(from, *name));
}

void jit_table_move_names(struct jit_table *table, const struct string_pool *from,
                          struct string_pool *to)
{
    space_each (region, &table->space)
        move_name(&region->owner.label.name, from, to);
    for (size_t i = table->next_pending; i < table->pending.count; i++)
        move_name(&table->pending.items[i].name, from, to);
}

void jit_table_deinit(struct jit_table *table)
{
    space_deinit(&table->space);
    vec_free(&table->pending);
}

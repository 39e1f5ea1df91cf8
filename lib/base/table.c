#include "lib/base/table.h"

#include <stdlib.h>

#include "lib/base/memory.h"

#define FIRST_SIZE 16U

static void place(struct table *table, struct table_slot slot)
{
    uint32_t position = slot.hash & table->mask;
    while (table->slots[position].index_plus_one)
        position = (position + 1) & table->mask;
    table->slots[position] = slot;
}

static bool is_full(uint32_t size, size_t count)
{
    return count >= size - 1 - (size - 1) / 4;
}

static void grow(struct table *table, size_t count)
{
    AUTO_FREE struct table_slot *old_slots = table->slots;
    const uint32_t old_size = old_slots ? table->mask + 1 : 0;
    uint32_t size = FIRST_SIZE;
    for (; is_full(size, count); size *= 2)
        if (size > UINT32_MAX / 2)
            out_of_memory();
    table->slots = xcalloc_touched(size, sizeof *table->slots);
    table->mask = size - 1;
    for (uint32_t i = 0; i < old_size; i++)
        if (old_slots[i].index_plus_one)
            place(table, old_slots[i]);
}

void table_reserve(struct table *table, size_t count)
{
    if (!table->slots || is_full(table->mask + 1, count))
        grow(table, count);
}

void table_add(struct table *table, uint32_t hash, size_t index)
{
    if (index >= UINT32_MAX)
        out_of_memory();
    table_reserve(table, table->count);
    place(table, (struct table_slot){hash, (uint32_t)index + 1});
    table->count++;
}

void table_deinit(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}

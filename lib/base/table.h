/*
 * A hash index over items that live in the caller's own array, for interning. It stores eight
 * bytes an item and no keys, which is what lets a million stacks fit in a small device's memory:
 *
 *     table_each_match (index, &table, hash)
 *         if (is_equal(&items[index], key))
 *             return index;
 *     table_add(&table, hash, item_count);
 *
 * A zeroed table is empty.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/hash.h"

struct table_slot {
    uint32_t hash;
    uint32_t index_plus_one; /* 0 marks a free slot. */
};

struct table {
    struct table_slot *slots;
    uint32_t mask;
    uint32_t count;
};

static inline bool table_next_match(const struct table *table, uint32_t hash, uint32_t *probes,
                                    uint32_t *index)
{
    if (!table->slots)
        return false;
    for (;;) {
        const struct table_slot slot = table->slots[(hash + (*probes)++) & table->mask];
        if (!slot.index_plus_one)
            return false;
        if (slot.hash == hash) {
            *index = slot.index_plus_one - 1;
            return true;
        }
    }
}

#define table_each_match(index, table, hash)                                                       \
    for (uint32_t index = 0, index##_probes = 0;                                                   \
         table_next_match(table, hash, &index##_probes, &index);)

/* Starts loading the slot for `hash`, for a lookup that follows other work. */
static inline void table_prefetch(const struct table *table, uint32_t hash)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[hash & table->mask]);
}

/* Makes room for `count` items in all, which spares growing step by step. */
void table_reserve(struct table *table, size_t count);
void table_add(struct table *table, uint32_t hash, size_t index);
void table_deinit(struct table *table);

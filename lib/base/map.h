/* Integer keys to pointers that are never NULL. A zeroed map is empty. It owns no value. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "lib/base/hash.h"

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t size; /* Of `entries`: zero or a power of two. */
    size_t count;
};

static inline struct map_entry *map_slot(const struct map *map, uint64_t key)
{
    size_t position = hash_pair(key, 0) & (map->size - 1);
    while (map->entries[position].value && map->entries[position].key != key)
        position = (position + 1) & (map->size - 1);
    return &map->entries[position];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
    return map->size ? map_slot(map, key)->value : NULL;
}

/* Both return the value that the key had, or NULL. */
void *map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);

void map_deinit(struct map *map);

/* Visits entries in no useful order. The map must not change meanwhile. */
#define map_each(entry, map)                                                                       \
    for (struct map_entry *entry = (map)->entries; entry && entry < (map)->entries + (map)->size;  \
         entry++)                                                                                  \
        if (entry->value)

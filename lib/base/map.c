#include "lib/base/map.h"

#include <stdlib.h>

#include "lib/base/memory.h"

#define FIRST_SIZE 16

static void grow(struct map *map)
{
    SCOPED(map_deinit) struct map old = *map;
    map->size = old.size ? old.size * 2 : FIRST_SIZE;
    map->entries = xcalloc_touched(map->size, sizeof *map->entries);
    map_each (entry, &old)
        *map_slot(map, entry->key) = *entry;
}

void *map_put(struct map *map, uint64_t key, void *value)
{
    if (map->count * 2 >= map->size)
        grow(map);
    struct map_entry *slot = map_slot(map, key);
    void *previous = slot->value;
    *slot = (struct map_entry){key, value};
    map->count += !previous;
    return previous;
}

void *map_remove(struct map *map, uint64_t key)
{
    struct map_entry *slot = map->size ? map_slot(map, key) : NULL;
    if (!slot || !slot->value)
        return NULL;
    void *value = TAKE(slot->value);
    map->count--;
    /* Entries that probed past the freed slot are placed again, so that they can still be found. */
    const size_t mask = map->size - 1;
    for (size_t i = ((size_t)(slot - map->entries) + 1) & mask; map->entries[i].value;
         i = (i + 1) & mask) {
        const struct map_entry moved = map->entries[i];
        map->entries[i].value = NULL;
        *map_slot(map, moved.key) = moved;
    }
    return value;
}

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

/* An address space: regions that never overlap, where the newest wins. A zeroed one is empty. */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"

struct region {
    uint64_t start, end;
    uint64_t file_offset; /* Of `start`. It follows when the region is cut. */
    void *owner;          /* The user's own; never freed here. */
};

struct space {
    VEC(struct region) regions; /* In address order. */
};

/* Replaces whatever was in the region's range. A NULL owner leaves a hole. */
void space_map(struct space *space, struct region region);

/* The region lasts until the space changes. */
static inline const struct region *space_find(const struct space *space, uint64_t address)
{
    const size_t count = vec_count_up_to(&space->regions, start, address);
    const struct region *region = count ? &space->regions.items[count - 1] : NULL;
    return region && address < region->end ? region : NULL;
}

void space_copy(struct space *to, const struct space *from);
void space_deinit(struct space *space);

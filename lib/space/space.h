/* An address space: regions that never overlap, where the newest wins. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

struct region {
    uint64_t start, end;
    uint64_t file_offset; /* Of `start`. It follows when the region is cut. */
    void *owner;          /* The user's own; never freed here. */
};

static inline bool region_holds(const struct region *region, uint64_t address)
{
    return address - region->start < region->end - region->start;
}

/* One sorted array would have to move a JIT's every region to make room for each new one. */
struct region_block {
    uint64_t start;             /* Of its first region. It always has one. */
    VEC(struct region) regions; /* In address order. */
};

struct address_space {
    VEC(struct region_block) blocks; /* In address order. */
    size_t region_count;
};

#define space_each(region, space)                                                                  \
    vec_each (block_, &(space)->blocks)                                                            \
        vec_each (region, &block_->regions)

/* Replaces whatever was in the region's range. A NULL owner leaves a hole. */
void space_map(struct address_space *space, struct region region);

/* The region lasts until the space changes. */
static inline const struct region *space_find(const struct address_space *space, uint64_t address)
{
    const size_t count = vec_count_up_to(&space->blocks, start, address);
    if (!count)
        return NULL;
    const struct region_block *block = &space->blocks.items[count - 1];
    const struct region *region =
        &block->regions.items[vec_count_up_to(&block->regions, start, address) - 1];
    return address < region->end ? region : NULL;
}

void space_copy(struct address_space *to, const struct address_space *from);
void space_deinit(struct address_space *space);

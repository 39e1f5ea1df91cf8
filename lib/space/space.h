/* An address space: regions that never overlap, where the newest wins. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/pool.h"
#include "lib/base/vec.h"

/* What a region maps. All the regions of a space use the same member, and nothing is freed here. */
union region_owner {
    struct code_segment *segment; /* In the converter. */
    struct live_binary *binary;   /* In the recorder. */
    struct jit_label {            /* In a table of generated code. */
        string_id name;
        bool is_withdrawn;
    } label;
};

struct region {
    uint64_t start, end;
    uint64_t file_offset; /* Of `start`. It follows when the region is cut. */
    union region_owner owner;
};

static inline bool region_holds(const struct region *region, uint64_t address)
{
    return address - region->start < region->end - region->start;
}

static inline uint64_t region_file_offset(const struct region *region, uint64_t address)
{
    return address - region->start + region->file_offset;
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

/* Replaces whatever was in the region's range. */
void space_map(struct address_space *space, struct region region);
void space_unmap(struct address_space *space, uint64_t start, uint64_t end);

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

/* The first region that holds the address or lies above it, or NULL. */
const struct region *space_find_from(const struct address_space *space, uint64_t address);

void space_copy(struct address_space *to, const struct address_space *from);
void space_deinit(struct address_space *space);

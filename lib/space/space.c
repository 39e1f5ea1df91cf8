#include "lib/space/space.h"

#define LARGEST_BLOCK 128

static void map_in_block(struct region_block *block, struct region region, bool is_hole)
{
    vec_reserve(&block->regions, 2);
    struct region *items = block->regions.items;
    /* The regions from `first` up to `after` overlap the new one. */
    const size_t first = vec_count_up_to(&block->regions, end, region.start);
    const size_t after = vec_count_up_to(&block->regions, start, region.end - 1);

    struct region pieces[3];
    size_t piece_count = 0;
    if (first < after && items[first].start < region.start) {
        pieces[piece_count] = items[first];
        pieces[piece_count++].end = region.start;
    }
    if (!is_hole)
        pieces[piece_count++] = region;
    if (first < after && items[after - 1].end > region.end) {
        struct region tail = items[after - 1];
        tail.file_offset += region.end - tail.start;
        tail.start = region.end;
        pieces[piece_count++] = tail;
    }
    const size_t following = block->regions.count - after;
    memmove(items + first + piece_count, items + after, following * sizeof *items);
    memcpy(items + first, pieces, piece_count * sizeof *items);
    block->regions.count = first + piece_count + following;
}

static void split_block(struct address_space *space, size_t index)
{
    vec_reserve(&space->blocks, 1);
    struct region_block *block = &space->blocks.items[index];
    const size_t kept = block->regions.count / 2;
    struct region_block upper = {.start = block->regions.items[kept].start};
    vec_append(&upper.regions, block->regions.items + kept, block->regions.count - kept);
    block->regions.count = kept;
    memmove(block + 2, block + 1, (space->blocks.count++ - index - 1) * sizeof *block);
    block[1] = upper;
}

static void replace_range(struct address_space *space, struct region region, bool is_hole)
{
    if (region.start >= region.end)
        return;
    if (!space->blocks.count)
        vec_push(&space->blocks, (struct region_block){0});
    const size_t up_to_start = vec_count_up_to(&space->blocks, start, region.start);
    const size_t up_to_end = vec_count_up_to(&space->blocks, start, region.end - 1);
    const size_t first = up_to_start ? up_to_start - 1 : 0, after = MAX_OF(up_to_end, first + 1);
    struct region_block *blocks = space->blocks.items;
    size_t kept = first;
    /* The first block takes the region, and the others only make way for it. */
    for (size_t i = first; i < after; i++, is_hole = true) {
        space->region_count -= blocks[i].regions.count;
        map_in_block(&blocks[i], region, is_hole);
        space->region_count += blocks[i].regions.count;
        if (blocks[i].regions.count) {
            blocks[i].start = blocks[i].regions.items[0].start;
            blocks[kept++] = blocks[i];
        } else {
            vec_free(&blocks[i].regions);
        }
    }
    if (kept < after)
        memmove(blocks + kept, blocks + after, (space->blocks.count - after) * sizeof *blocks);
    space->blocks.count -= after - kept;
    if (kept > first && blocks[first].regions.count > LARGEST_BLOCK)
        split_block(space, first);
}

void space_map(struct address_space *space, struct region region)
{
    replace_range(space, region, false);
}

void space_unmap(struct address_space *space, uint64_t start, uint64_t end)
{
    replace_range(space, (struct region){start, end}, true);
}

const struct region *space_find_from(const struct address_space *space, uint64_t address)
{
    const size_t count = vec_count_up_to(&space->blocks, start, address);
    if (count) {
        const struct region_block *block = &space->blocks.items[count - 1];
        const size_t ended = vec_count_up_to(&block->regions, end, address);
        if (ended < block->regions.count)
            return &block->regions.items[ended];
    }
    return count < space->blocks.count ? space->blocks.items[count].regions.items : NULL;
}

void space_copy(struct address_space *to, const struct address_space *from)
{
    space_deinit(to);
    vec_each (block, &from->blocks) {
        struct region_block copy = {.start = block->start};
        vec_append(&copy.regions, block->regions.items, block->regions.count);
        vec_push(&to->blocks, copy);
    }
    to->region_count = from->region_count;
}

void space_deinit(struct address_space *space)
{
    vec_each (block, &space->blocks)
        vec_free(&block->regions);
    vec_free(&space->blocks);
    space->region_count = 0;
}

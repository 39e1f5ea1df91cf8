#include "lib/space/space.h"

void space_map(struct space *space, struct region region)
{
    if (region.start >= region.end)
        return;
    vec_reserve(&space->regions, 2);
    struct region *items = space->regions.items;
    /* The regions from `first` up to `after` overlap the new one. */
    const size_t first = vec_count_up_to(&space->regions, end, region.start);
    const size_t after = vec_count_up_to(&space->regions, start, region.end - 1);

    struct region pieces[3];
    size_t piece_count = 0;
    if (first < after && items[first].start < region.start) {
        pieces[piece_count] = items[first];
        pieces[piece_count++].end = region.start;
    }
    if (region.owner)
        pieces[piece_count++] = region;
    if (first < after && items[after - 1].end > region.end) {
        struct region tail = items[after - 1];
        tail.file_offset += region.end - tail.start;
        tail.start = region.end;
        pieces[piece_count++] = tail;
    }
    const size_t following = space->regions.count - after;
    memmove(items + first + piece_count, items + after, following * sizeof *items);
    memcpy(items + first, pieces, piece_count * sizeof *items);
    space->regions.count = first + piece_count + following;
}

void space_copy(struct space *to, const struct space *from)
{
    to->regions.count = 0;
    vec_append(&to->regions, from->regions.items, from->regions.count);
}

void space_deinit(struct space *space)
{
    vec_free(&space->regions);
}

#include "converter/replay/huge_pages.h"

#include "converter/replay/binaries.h"

#define HUGE_PAGE_SIZE (UINT64_C(2) << 20)

static bool is_kind(const struct region *region, enum code_kind kind)
{
    return region && region->owner.segment->binary->kind == kind;
}

static bool is_huge(const struct region *region)
{
    return region->start % HUGE_PAGE_SIZE == 0 && region->end % HUGE_PAGE_SIZE == 0;
}

static uint64_t bias_of(const struct region *region)
{
    return region->start - region->file_offset;
}

static void map_as_part_of(struct address_space *space, struct region anonymous, struct region file)
{
    anonymous.owner = file.owner;
    anonymous.file_offset = anonymous.start - bias_of(&file);
    segment_cover(&anonymous);
    space_map(space, anonymous);
}

/* The file that an anonymous region replaces a part of, or continues, or leads up to. */
static const struct region *file_around(const struct address_space *space,
                                        const struct region *anonymous)
{
    const struct region *covering = space_find(space, anonymous->start);
    /* Unmapping is not recorded, so a larger region is in the place of a library that has gone. */
    if (is_kind(covering, CODE_FILE))
        return anonymous->end - HUGE_PAGE_SIZE < covering->end ? covering : NULL;
    const struct region *before = space_find(space, anonymous->start - 1);
    if (is_kind(before, CODE_FILE))
        return before;
    const struct region *after = space_find(space, anonymous->end);
    return is_kind(after, CODE_FILE) && bias_of(after) <= anonymous->start ? after : NULL;
}

/* The anonymous region that ends where a file's begins, if it holds the file's earlier bytes. */
static const struct region *anonymous_before(const struct address_space *space,
                                             const struct region *file)
{
    const struct region *anonymous = space_find(space, file->start - 1);
    if (!is_kind(anonymous, CODE_ANONYMOUS) || file->file_offset < file->start - anonymous->start)
        return NULL;
    const struct region *first = space_find(space, anonymous->start - 1);
    const bool is_between_pieces = first && bias_of(first) == bias_of(file) &&
                                   first->owner.segment->binary == file->owner.segment->binary;
    return is_huge(anonymous) || is_between_pieces ? anonymous : NULL;
}

void huge_pages_map(struct address_space *space, struct region region)
{
    const struct region *file =
        is_kind(&region, CODE_ANONYMOUS) && is_huge(&region) ? file_around(space, &region) : NULL;
    if (file) {
        map_as_part_of(space, region, *file);
        return;
    }
    space_map(space, region);
    const struct region *anonymous =
        is_kind(&region, CODE_FILE) ? anonymous_before(space, &region) : NULL;
    if (anonymous)
        map_as_part_of(space, *anonymous, region);
}

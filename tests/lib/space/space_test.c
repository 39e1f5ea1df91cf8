#include "lib/space/space.h"

#include "tests/support/support.h"

enum {
    SPACE_SIZE = 4096
};

struct cell {
    string_id owner; /* 0 in a hole. */
    uint64_t file_offset;
};

static void assert_agrees(const struct address_space *space, const struct cell *model)
{
    for (uint64_t address = 0; address < SPACE_SIZE; address++) {
        const struct region *region = space_find(space, address);
        const bool agrees =
            region ? region->owner.label.name == model[address].owner &&
                         region->file_offset + address - region->start == model[address].file_offset
                   : !model[address].owner;
        if (!agrees)
            cr_assert_fail("address %u differs", (unsigned)address);
    }
}

Test(space, agrees_with_a_naive_model)
{
    struct cell model[SPACE_SIZE] = {0};
    SCOPED(space_deinit) struct address_space space = {0};
    uint64_t state = 1;
    for (int step = 0; step < 3000; step++) {
        struct region region = {.start = random_below(&state, SPACE_SIZE)};
        const uint64_t end = region.start + random_below(&state, step % 500 ? 8 : 2000);
        region.end = MIN_OF(end, SPACE_SIZE);
        region.file_offset = random_below(&state, 1000);
        region.owner.label.name = step % 7 ? 1 + (string_id)random_below(&state, 8) : 0;
        if (region.owner.label.name)
            space_map(&space, region);
        else
            space_unmap(&space, region.start, region.end);
        for (uint64_t address = region.start; address < region.end; address++)
            model[address] =
                (struct cell){region.owner.label.name, region.file_offset + address - region.start};
        assert_agrees(&space, model);
    }
    SCOPED(space_deinit) struct address_space copy = {0};
    space_copy(&copy, &space);
    assert_agrees(&copy, model);
    cr_assert_gt(copy.blocks.count, 2);
}

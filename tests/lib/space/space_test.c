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

/* A second model, for the whole 64-bit range: every change is kept, and the newest one wins. */
struct history {
    struct address_space space;
    VEC(struct region) changes;
};

static void history_deinit(struct history *history)
{
    space_deinit(&history->space);
    vec_free(&history->changes);
}

static bool agrees_at(const struct history *history, uint64_t address)
{
    const struct region *found = space_find(&history->space, address);
    for (size_t i = history->changes.count; i-- > 0;) {
        const struct region *change = &history->changes.items[i];
        if (address < change->start || address >= change->end)
            continue;
        return found ? found->owner.label.name == change->owner.label.name &&
                           found->file_offset - found->start == change->file_offset - change->start
                     : !change->owner.label.name;
    }
    return !found;
}

static bool agrees_at_every_edge(const struct history *history)
{
    vec_each (change, &history->changes)
        if (!agrees_at(history, change->start - 1) || !agrees_at(history, change->start) ||
            !agrees_at(history, change->end - 1) || !agrees_at(history, change->end))
            return false;
    return true;
}

static bool is_in_order_and_counted(const struct address_space *space)
{
    size_t count = 0;
    uint64_t end = 0;
    space_each (region, space) {
        if (!region->owner.label.name || region->start < end || region->start >= region->end)
            return false;
        end = region->end;
        count++;
    }
    return count == space->region_count;
}

/* Near the bottom, the middle or the top. Some are empty, some wrap, and a few cover blocks. */
static void change_at_random(struct history *history, uint64_t *state)
{
    static const uint64_t areas[] = {0, INT64_MAX - 1000, UINT64_MAX - 1999};
    struct region region = {.start = areas[random_below(state, COUNT_OF(areas))]};
    region.start += random_below(state, 2000);
    region.end = region.start + random_below(state, random_below(state, 100) ? 8 : 1500);
    if (!random_below(state, 300))
        region.end = UINT64_MAX;
    region.file_offset = random_below(state, UINT32_MAX);
    region.owner.label.name = random_below(state, 6) ? 1 + (string_id)random_below(state, 8) : 0;
    if (region.owner.label.name)
        space_map(&history->space, region);
    else
        space_unmap(&history->space, region.start, region.end);
    vec_push(&history->changes, region);
}

Test(space, a_parent_and_its_copy_each_agree_with_their_own_history)
{
    size_t most_blocks = 0;
    for (unsigned seed = 0; seed < 20; seed++) {
        uint64_t state = seed;
        SCOPED(history_deinit) struct history parent = {0};
        SCOPED(history_deinit) struct history child = {0};
        for (unsigned step = 1; step <= 1200; step++) {
            change_at_random(&parent, &state);
            change_at_random(&child, &state);
            if (!is_in_order_and_counted(&parent.space) || !is_in_order_and_counted(&child.space))
                cr_assert_fail("seed %u is out of order at step %u", seed, step);
            if (step % 300 == 0)
                cr_assert(agrees_at_every_edge(&parent) && agrees_at_every_edge(&child),
                          "seed %u differs by step %u", seed, step);
            if (step == 700) {
                space_copy(&child.space, &parent.space);
                child.changes.count = 0;
                vec_append(&child.changes, parent.changes.items, parent.changes.count);
            }
            most_blocks = MAX_OF(most_blocks, parent.space.blocks.count);
        }
    }
    cr_assert_gt(most_blocks, 3);
}

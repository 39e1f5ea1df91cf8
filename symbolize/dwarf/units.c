#include "symbolize/dwarf/units.h"

#include <dwarf.h>

#include "lib/base/limits.h"
#include "lib/base/map.h"

struct assignment {
    const struct elf_file *file;
    const struct address_lookups *lookups;
    unit_list *units;
    /* For each lookup, itself if no unit has claimed it, and otherwise some later one. */
    size_t *unclaimed;
    struct map positions; /* By a unit's offset, one more than its position in the list. */
};

static size_t next_unclaimed(size_t *unclaimed, size_t position)
{
    while (unclaimed[position] != position)
        position = unclaimed[position] = unclaimed[unclaimed[position]];
    return position;
}

static bool is_complete(const struct assignment *assignment)
{
    return next_unclaimed(assignment->unclaimed, 0) == assignment->lookups->count;
}

/* Every unit that has a copy of an inline function may list it. The linker kept the first. */
static void claim(const struct assignment *assignment, uint64_t start, uint64_t end,
                  struct dwarf_unit *unit)
{
    const struct address_lookups *lookups = assignment->lookups;
    if (!is_live_code(assignment->file, start))
        return;
    for (size_t i = next_unclaimed(assignment->unclaimed, lookups_from(lookups, start));
         i < lookups->count && lookups->items[i].address < end;
         i = next_unclaimed(assignment->unclaimed, i)) {
        vec_push(&unit->targets,
                 (struct unit_address){lookups->items[i].address, &lookups->items[i]});
        assignment->unclaimed[i] = i + 1;
    }
}

/* False if its ranges are damaged. */
static bool add_unit(struct assignment *assignment, Dwarf_Die *entry)
{
    struct dwarf_unit unit = {.offset = dwarf_dieoffset(entry)};
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    while ((next = die_ranges(entry, next, &base, &start, &end)) > 0)
        claim(assignment, start, end, &unit);
    skeleton_read(entry, &unit.skeleton);
    vec_push(assignment->units, unit);
    map_put(&assignment->positions, unit.offset, (void *)(uintptr_t)assignment->units->count);
    return next == 0;
}

/* By the units' own ranges, since clang writes no .debug_aranges. */
static bool claim_by_units(struct assignment *assignment, Dwarf *dwarf)
{
    Dwarf_CU *unit = NULL;
    bool is_sound = true;
    for (size_t count = 0; count < LIMIT_DWARF_UNITS; count++) {
        if (is_complete(assignment))
            return is_sound;
        Dwarf_Die entry;
        uint8_t type;
        const int status = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &entry, NULL);
        if (status != 0)
            return is_sound && status > 0 && count > 0;
        if (!entry.addr || dwarf_tag(&entry) == DW_TAG_invalid)
            is_sound = false;
        else if (type != DW_UT_type && type != DW_UT_partial)
            is_sound &= add_unit(assignment, &entry);
    }
    return false;
}

/* Strict DWARF 2 has no other way to describe a unit whose code is in several pieces. */
static void claim_by_address_table(const struct assignment *assignment, Dwarf *dwarf)
{
    Dwarf_Aranges *table;
    size_t count;
    if (is_complete(assignment) || dwarf_getaranges(dwarf, &table, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off offset;
        if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &size, &offset) != 0)
            continue;
        const size_t position = (uintptr_t)map_get(&assignment->positions, offset);
        if (position)
            claim(assignment, start, start + size, &assignment->units->items[position - 1]);
    }
}

static int compare_targets(const void *a, const void *b)
{
    return COMPARE(((const struct unit_address *)a)->address,
                   ((const struct unit_address *)b)->address);
}

bool units_assign(Dwarf *dwarf, const struct elf_file *file, const struct address_lookups *lookups,
                  unit_list *units)
{
    AUTO_FREE size_t *unclaimed = xcalloc(lookups->count + 1, sizeof *unclaimed);
    for (size_t i = 0; i <= lookups->count; i++)
        unclaimed[i] = i < lookups->count && lookups->items[i].frame_count ? i + 1 : i;
    struct assignment assignment = {file, lookups, units, unclaimed};
    const bool is_sound = claim_by_units(&assignment, dwarf);
    claim_by_address_table(&assignment, dwarf);
    map_deinit(&assignment.positions);

    size_t kept = 0;
    vec_each (unit, units) {
        vec_sort(&unit->targets, compare_targets);
        if (unit->targets.count)
            units->items[kept++] = *unit;
    }
    units->count = kept;
    return is_sound;
}

void unit_list_deinit(unit_list *units)
{
    vec_each (unit, units) {
        vec_free(&unit->targets);
        search_log_deinit(&unit->log);
    }
    vec_free(units);
}

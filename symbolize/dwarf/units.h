/* Sorting a batch of addresses into the units that cover them. */
#pragma once

#include "symbolize/dwarf/split.h"
#include "symbolize/dwarf/unit.h"

struct dwarf_unit {
    Dwarf_Off offset; /* Of its first entry. */
    target_list targets;
    struct skeleton_unit skeleton; /* Its name is NULL unless the unit is split. */

    /* What reading it came to. */
    struct search_log log;
    bool is_damaged, lacks_split;
};

typedef VEC(struct dwarf_unit) unit_list;

/* Lists the units that hold lookups with no frames yet. False for damage. */
bool units_assign(Dwarf *dwarf, const struct elf_file *file, const struct address_lookups *lookups,
                  unit_list *units);
void unit_list_deinit(unit_list *units);

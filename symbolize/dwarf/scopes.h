/* Finding the function and the inlined calls at each of a unit's addresses, in one walk. */
#pragma once

#include "symbolize/dwarf/unit.h"

struct scope_search {
    const struct elf_file *file;
    struct cursor entries; /* The section that holds the unit. */
    target_list *targets;
    uint64_t split_base; /* For a split unit, its skeleton's base address. Otherwise 0. */
    struct frame_store *store;
    struct arena *scopes; /* Where the results go. */
};

/* Sets the targets' scopes. False if the unit is damaged; what was found until then stays. */
bool scopes_find(const struct scope_search *search, Dwarf_Die *unit);

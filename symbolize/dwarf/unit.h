/* One compilation unit, with the addresses that fall in it. */
#pragma once

#include "symbolize/dwarf/sections.h"
#include "symbolize/lookup.h"

/* A place in the source. The file is an index into the unit's line table. */
struct source_position {
    uint32_t file, line, column;
    bool is_known;
};

/* A function, or one inlined call of it. */
struct dwarf_scope {
    const struct dwarf_scope *caller; /* NULL for a function that was not inlined. */
    struct source_position call;      /* Where the caller calls it. */
    struct source_frame function;     /* Its name is "" if DWARF does not give one. */
    bool has_linkage_name;
};

struct unit_address {
    uint64_t address;
    struct address_lookup *lookup;
    const struct dwarf_scope *scope; /* The innermost one, or NULL. */
    struct source_position position;
};

/* Sorted by address. */
typedef VEC(struct unit_address) target_list;

/* The position of the first target at or after `start`. */
static inline size_t targets_from(const target_list *targets, uint64_t start)
{
    return start ? vec_count_up_to(targets, address, start - 1) : 0;
}

/* Linkers leave the DWARF of code that they dropped, at 0 or another address outside the code. */
static inline bool is_live_code(const struct elf_file *file, uint64_t start)
{
    return start != 0 && elf_file_is_code_address(file, start);
}

/* An attribute of the entry itself, or 0 or NULL. */
static inline uint64_t die_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static inline const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* As dwarf_ranges, but safe on a damaged unit. */
ptrdiff_t die_ranges(Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base, Dwarf_Addr *start,
                     Dwarf_Addr *end);

#include "symbolize/dwarf/unit.h"

#include <dwarf.h>

/* Where the list that a DW_FORM_rnglistx names begins in its section. False for damage. */
static bool find_range_list(Dwarf_Attribute *ranges, Dwarf_Addr *base, ptrdiff_t *offset)
{
    Dwarf_Die unit;
    Dwarf_Word index;
    uint8_t offset_size;
    if (!dwarf_cu_die(ranges->cu, &unit, NULL, NULL, NULL, &offset_size, NULL, NULL) ||
        dwarf_formudata(ranges, &index) != 0)
        return false;
    if (dwarf_lowpc(&unit, base) != 0)
        *base = 0;
    /* A split unit's table has no attribute, and follows the section's first header. */
    const uint64_t header_size = offset_size == 8 ? 20 : 12;
    const uint64_t table = MAX_OF(die_number(&unit, DW_AT_rnglists_base), header_size);
    const struct cursor lists =
        cursor_at(dwarf_image_section(dwarf_cu_getdwarf(ranges->cu), DEBUG_RNGLISTS), table);
    struct cursor entry = lists;
    cursor_take_array(&entry, index, offset_size);
    const uint64_t distance = cursor_word(&entry, offset_size);
    *offset = (ptrdiff_t)(table + distance);
    return !entry.overrun && distance < lists.left;
}

ptrdiff_t die_ranges(Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base, Dwarf_Addr *start,
                     Dwarf_Addr *end)
{
    /* libdw follows the table's entry unchecked, so it is given the list's offset instead. */
    Dwarf_Attribute ranges;
    if (!next && dwarf_attr(die, DW_AT_ranges, &ranges) && ranges.form == DW_FORM_rnglistx &&
        !find_range_list(&ranges, base, &next))
        return -1;
    return dwarf_ranges(die, next, base, start, end);
}

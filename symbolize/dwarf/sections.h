/* The DWARF sections that naming uses. */
#pragma once

#include "lib/elf/dwarf_image.h"
#include "lib/elf/file.h"

enum debug_section {
    DEBUG_INFO,
    DEBUG_LINE,
    DEBUG_STR,
    DEBUG_RNGLISTS,
    DEBUG_RANGES,
    DEBUG_ABBREV,
    DEBUG_ADDR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE_STR,
    DEBUG_ARANGES,
    DEBUG_SECTION_COUNT,
};

/* An absent section is empty. The bytes belong to the file. */
struct debug_sections {
    struct cursor bytes[DEBUG_SECTION_COUNT];
    bool big_endian;
};

/* `suffix` is "", or ".dwo" for split DWARF. */
struct debug_sections debug_sections_of(struct elf_file *file, const char *suffix, unsigned jobs);

struct dwarf_image debug_sections_open(const struct debug_sections *sections);

#include "symbolize/dwarf/sections.h"

#include <stdio.h>

#define LONGEST_NAME 24

static const char *const section_names[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = ".debug_info",         [DEBUG_LINE] = ".debug_line",
    [DEBUG_STR] = ".debug_str",           [DEBUG_RNGLISTS] = ".debug_rnglists",
    [DEBUG_RANGES] = ".debug_ranges",     [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_ADDR] = ".debug_addr",         [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_LINE_STR] = ".debug_line_str", [DEBUG_ARANGES] = ".debug_aranges",
};

/* libdw 0.188 trusts a string to end within its section. */
static void trim_to_last_string(struct cursor *strings)
{
    while (strings->left && strings->next[strings->left - 1])
        strings->left--;
}

struct debug_sections debug_sections_of(struct elf_file *file, const char *suffix, unsigned jobs)
{
    char names[DEBUG_SECTION_COUNT][LONGEST_NAME];
    const char *name_list[DEBUG_SECTION_COUNT];
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        (void)snprintf(names[i], sizeof names[i], "%s%s", section_names[i], suffix);
        name_list[i] = names[i];
    }
    elf_file_prepare_sections(file, name_list, DEBUG_SECTION_COUNT, jobs);
    struct debug_sections sections = {.big_endian = elf_file_bytes(file).big_endian};
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        struct elf_section section;
        if (elf_file_section(file, names[i], &section))
            sections.bytes[i] = section.bytes;
    }
    trim_to_last_string(&sections.bytes[DEBUG_STR]);
    trim_to_last_string(&sections.bytes[DEBUG_LINE_STR]);
    return sections;
}

struct dwarf_image debug_sections_open(const struct debug_sections *sections)
{
    /* Each unit states its own address size. */
    const struct image_target target = {sections->big_endian, sizeof(uint64_t), EM_NONE};
    return dwarf_image_open(target, section_names, sections->bytes, DEBUG_SECTION_COUNT);
}

#include "symbolize/dwarf/image.h"

#include <stdio.h>
#include <stdlib.h>

#define LONGEST_NAME 24

static const char *const section_names[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = ".debug_info",         [DEBUG_LINE] = ".debug_line",
    [DEBUG_STR] = ".debug_str",           [DEBUG_RNGLISTS] = ".debug_rnglists",
    [DEBUG_RANGES] = ".debug_ranges",     [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_ADDR] = ".debug_addr",         [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_LINE_STR] = ".debug_line_str", [DEBUG_ARANGES] = ".debug_aranges",
};

/* An ELF file with nothing but headers: a null section, the names, and then ours. */
#define NAMES_INDEX 1
#define FIRST_INDEX 2
struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[FIRST_INDEX + DEBUG_SECTION_COUNT];
    char names[1 + DEBUG_SECTION_COUNT][LONGEST_NAME];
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

static void to_file_order(void *items, size_t size, Elf_Type type, unsigned order)
{
    Elf_Data data = {.d_buf = items, .d_type = type, .d_size = size, .d_version = EV_CURRENT};
    elf64_xlatetof(&data, &data, order);
}

static struct headers *make_headers(bool big_endian)
{
    const unsigned char order = big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    struct headers *headers = NEW(struct headers);
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct headers, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = COUNT_OF(headers->sections),
        .e_shstrndx = NAMES_INDEX,
    };
    headers->sections[NAMES_INDEX] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                  .sh_offset = offsetof(struct headers, names),
                                                  .sh_size = sizeof headers->names};
    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++) {
        memcpy(headers->names[i + 1], section_names[i], strlen(section_names[i]));
        headers->sections[FIRST_INDEX + i] =
            (Elf64_Shdr){.sh_name = (i + 1) * LONGEST_NAME, .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
    to_file_order(&headers->file, sizeof headers->file, ELF_T_EHDR, order);
    to_file_order(headers->sections, sizeof headers->sections, ELF_T_SHDR, order);
    return headers;
}

static void point_at(Elf_Data *data, struct cursor bytes)
{
    if (!data)
        out_of_memory();
    data->d_buf = (void *)(uintptr_t)bytes.next;
    data->d_size = bytes.left;
}

__attribute__((noreturn)) static void on_libdw_out_of_memory(void)
{
    out_of_memory();
}

struct dwarf_image dwarf_image_open(const struct debug_sections *sections)
{
    struct dwarf_image image = {.headers = make_headers(sections->big_endian)};
    image.elf = elf_memory(image.headers, sizeof(struct headers));
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        /* Which of the two libdw reads depends on its version. */
        Elf_Scn *section = elf_getscn(image.elf, FIRST_INDEX + i);
        Elf_Data *raw = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
        point_at(raw, sections->bytes[i]);
        point_at(converted, sections->bytes[i]);
    }
    image.dwarf = dwarf_begin_elf(image.elf, DWARF_C_READ, NULL);
    if (image.dwarf)
        dwarf_new_oom_handler(image.dwarf, on_libdw_out_of_memory);
    return image;
}

void dwarf_image_deinit(struct dwarf_image *image)
{
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    free(image->headers);
    *image = (struct dwarf_image){0};
}

/* A kernel module is an object file: nothing in it has an address until we do as the kernel does.
 */
#include "lib/base/text.h"
#include "lib/elf/entries.h"
#include "lib/elf/file_private.h"

/* The relocations that store a symbol's address, which are all that debug sections need. */
static const struct {
    unsigned machine;
    uint32_t four_bytes, eight_bytes;
} absolute_types[] = {
    {EM_X86_64, R_X86_64_32, R_X86_64_64},
    {EM_386, R_386_32, 0},
    {EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64},
    {EM_ARM, R_ARM_ABS32, 0},
    {EM_S390, R_390_32, R_390_64},
    {EM_PPC64, R_PPC64_ADDR32, R_PPC64_ADDR64},
    {EM_PPC, R_PPC_ADDR32, 0},
};

/* The loader sizes these itself, so the place of whatever follows one is unknown. */
static bool is_sized_by_loader(const char *name)
{
    return text_equals(name, ".plt") || text_equals(name, ".stubs") ||
           text_equals(name, ".text.ftrace_trampoline");
}

/* The kernel lays a module's code out first, in section order, apart from what it frees again. */
void kernel_module_place_sections(struct elf_file *file)
{
    uint64_t next = MODULE_LINK_ADDRESS;
    bool is_known = true;
    vec_each (section, &file->sections) {
        GElf_Shdr *header = &section->header;
        header->sh_addr = 0;
        if (!section_is_code(header) || text_starts_with(section->name, ".init"))
            continue;
        is_known &= !is_sized_by_loader(section->name);
        if (!is_known)
            continue;
        const uint64_t mask = MAX_OF(header->sh_addralign, 1) - 1;
        header->sh_addr = (next + mask) & ~mask;
        next = header->sh_addr + header->sh_size;
    }
}

/* 0 for any other type. */
static unsigned width_of(unsigned machine, uint32_t type)
{
    for (size_t i = 0; i < COUNT_OF(absolute_types); i++) {
        if (absolute_types[i].machine != machine)
            continue;
        if (type == absolute_types[i].four_bytes)
            return 4;
        return type == absolute_types[i].eight_bytes ? 8 : 0;
    }
    return 0;
}

static void store(uint8_t *place, unsigned width, bool big_endian, uint64_t value)
{
    for (unsigned i = 0; i < width; i++)
        place[big_endian ? width - 1 - i : i] = (uint8_t)(value >> (8 * i));
}

/* Code that has no place gets the address 0, as code that a linker dropped does. */
static uint64_t relocated_value(const struct elf_file *file, const GElf_Sym *symbol,
                                uint64_t addend)
{
    const GElf_Shdr *home = elf_file_section_header(file, symbol->st_shndx);
    if (home && (home->sh_flags & SHF_ALLOC) && !home->sh_addr)
        return 0;
    return (home ? home->sh_addr : 0) + symbol->st_value + addend;
}

static bool apply(const struct elf_file *file, const GElf_Shdr *header, uint8_t *bytes, size_t size)
{
    const GElf_Shdr *table = elf_file_section_header(file, header->sh_link);
    if (!table)
        return false;
    const unsigned word_size = elf_file_word_size(file);
    const bool big_endian = file->bytes.big_endian;
    const struct symbol_table symbols = {file_part(file, table->sh_offset, table->sh_size),
                                         .word_size = word_size};
    struct cursor entries = file_part(file, header->sh_offset, header->sh_size);
    for (struct relocation entry; relocation_read(&entries, word_size, header->sh_type, &entry);) {
        if (entry.type == 0)
            continue;
        const unsigned width = width_of(file->header.e_machine, entry.type);
        struct cursor place = cursor_at(cursor_over(bytes, size, big_endian), entry.offset);
        GElf_Sym symbol;
        if (!width || place.left < width || !symbol_table_get(&symbols, entry.symbol, &symbol))
            return false;
        if (header->sh_type == SHT_REL)
            entry.addend = cursor_word(&place, width);
        store(bytes + entry.offset, width, big_endian,
              relocated_value(file, &symbol, entry.addend));
    }
    return true;
}

bool kernel_module_relocate(const struct elf_file *file, size_t index, uint8_t *bytes, size_t size)
{
    vec_each (section, &file->sections) {
        const GElf_Shdr *header = &section->header;
        if ((header->sh_type == SHT_REL || header->sh_type == SHT_RELA) && header->sh_info == index)
            return apply(file, header, bytes, size);
    }
    return true;
}

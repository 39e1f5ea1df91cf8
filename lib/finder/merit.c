#include "lib/finder/merit.h"

#include "lib/elf/entries.h"
#include "lib/golang/pclntab.h"

enum name_source elf_file_name_source(struct elf_file *file)
{
    if (elf_file_has_section(file, ".debug_info") && elf_file_has_section(file, ".debug_abbrev"))
        return NAMES_DWARF;
    AUTO(go_pclntab_destroy) struct go_pclntab *tables = go_pclntab_open(file);
    if (tables)
        return NAMES_GO_TABLES;
    if (elf_file_has_section(file, ".symtab"))
        return NAMES_SYMBOLS;
    if (elf_file_has_section(file, ".gnu_debugdata"))
        return NAMES_MINI_DEBUG;
    const struct symbol_table table = symbol_table_of(file, SHT_DYNSYM);
    GElf_Sym symbol;
    for (size_t i = 1; symbol_table_get(&table, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            return NAMES_DYNAMIC_SYMBOLS;
    return NAMES_NONE;
}

const char *name_source_text(enum name_source source)
{
    static const char *const texts[] = {
        [NAMES_NONE] = "no symbols",          [NAMES_DYNAMIC_SYMBOLS] = "dynamic symbols only",
        [NAMES_MINI_DEBUG] = "MiniDebugInfo", [NAMES_SYMBOLS] = "symbols",
        [NAMES_GO_TABLES] = "Go's tables",    [NAMES_DWARF] = "DWARF",
    };
    return texts[source];
}

unsigned elf_file_merit(struct elf_file *file)
{
    if (!file)
        return 0;
    const unsigned source = elf_file_name_source(file);
    return 1 + 4 * source + 2 * !elf_file_damage(file) + elf_file_has_section(file, ".debug_frame");
}

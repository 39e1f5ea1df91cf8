#include "lib/elf/symbols.h"

#include "lib/base/arena.h"
#include "lib/base/text.h"
#include "lib/elf/compressed.h"
#include "lib/elf/entries.h"
#include "lib/elf/plt.h"

#define LONGEST_CALLEE 4096
#define LABELLED_STUB_SIZE 16

/* Which of several symbols at one address names it: the highest. */
enum rank {
    RANK_BOUNDARY, /* Data among the code. It names nothing, but ends a function of size 0. */
    RANK_LABEL,
    RANK_RESOLVER,
    RANK_LOCAL,
    RANK_EXPORTED,
    RANK_STUB,
};

struct entry {
    struct elf_symbol symbol; /* Without a size, it ends with its section until it is settled. */
    uint32_t enclosing;       /* One more than the index of a symbol that this one lies in, or 0. */
    uint8_t rank;
    bool has_size, is_weak;
};

struct elf_symbols {
    VEC(struct entry) entries;
    struct arena names;
    struct elf_file *code, *debug, *mini_debug;
};

bool symbol_name_is_mapping_mark(const char *name)
{
    return name[0] == '$' && name[1] && strchr("adtx", name[1]) &&
           (!name[2] || name[2] == '.' || text_starts_with(name, "$xrv"));
}

/* Mapping symbols, assemblers' local labels, and the linker's name for the whole PLT. */
static bool is_marker(const char *name, const GElf_Sym *symbol)
{
    const bool is_label = GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE;
    return !name[0] || (!symbol->st_size && symbol_name_is_mapping_mark(name)) ||
           (is_label && (name[0] == '.' || text_starts_with(name, "$L"))) ||
           text_equals(name, "_PROCEDURE_LINKAGE_TABLE_");
}

static enum rank rank_of(const GElf_Sym *symbol)
{
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
        return GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? RANK_LOCAL : RANK_EXPORTED;
    case STT_GNU_IFUNC:
        return RANK_RESOLVER;
    case STT_NOTYPE:
        return RANK_LABEL;
    default:
        return RANK_BOUNDARY;
    }
}

/* Sets the start, and the end of the code around it. False for a symbol outside the code. */
static bool place(const struct elf_file *file, const GElf_Sym *symbol, struct elf_symbol *placed)
{
    const GElf_Ehdr *header = elf_file_header(file);
    const unsigned type = GELF_ST_TYPE(symbol->st_info);
    const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    placed->start = symbol->st_value;
    /* The lowest bit selects Thumb or microMIPS. */
    if (is_function && (header->e_machine == EM_ARM || header->e_machine == EM_MIPS))
        placed->start &= ~UINT64_C(1);
    const GElf_Shdr *section = elf_file_section_header(file, symbol->st_shndx);
    if (!section || symbol->st_shndx >= SHN_LORESERVE) {
        placed->end = placed->start + symbol->st_size;
        return is_function && symbol->st_size && elf_file_is_code_address(file, placed->start);
    }
    if (header->e_type == ET_REL)
        placed->start += section->sh_addr;
    placed->end = section->sh_addr + section->sh_size;
    return (section->sh_flags & SHF_EXECINSTR) && placed->start >= section->sh_addr &&
           placed->start < placed->end && (section->sh_addr || header->e_type != ET_REL);
}

/* The "@@GLIBC_2.14" of a versioned name, or NULL. Go's names may hold a module's "@v1.2". */
static const char *version_of(const char *name)
{
    const char *at = strchr(name, '@');
    return at && at > name && strcspn(name, "./") > (size_t)(at - name) ? at : NULL;
}

static const char *stub_name(struct elf_symbols *symbols, const char *callee, size_t length)
{
    AUTO_FREE char *name =
        xasprintf("%.*s" PLT_SUFFIX, (int)MIN_OF(length, LONGEST_CALLEE), callee);
    return arena_text(&symbols->names, name, strlen(name));
}

/*
 * mold labels each stub "callee$plt" or "callee$pltgot", and lld gives some the callee's own name.
 * Neither tells a size, and the next stub may have no label.
 */
static void treat_as_stub(struct elf_symbols *symbols, struct entry *entry)
{
    struct elf_symbol *symbol = &entry->symbol;
    const char *suffix = strrchr(symbol->name, '$');
    const bool has_suffix = suffix && text_starts_with(suffix, "$plt");
    symbol->name = stub_name(symbols, symbol->name,
                             has_suffix ? (size_t)(suffix - symbol->name) : strlen(symbol->name));
    symbol->end = symbol->start + MIN_OF(symbol->end - symbol->start, LABELLED_STUB_SIZE);
    entry->has_size = false;
    entry->rank = RANK_LABEL;
}

static void add_table(struct elf_symbols *symbols, struct elf_file *file, unsigned section_type)
{
    const struct symbol_table table = symbol_table_of(file, section_type);
    GElf_Sym symbol;
    for (size_t i = 1; symbol_table_get(&table, i, &symbol); i++) {
        const unsigned type = GELF_ST_TYPE(symbol.st_info);
        struct entry entry = {.rank = (uint8_t)rank_of(&symbol),
                              .has_size = symbol.st_size > 0,
                              .is_weak = GELF_ST_BIND(symbol.st_info) == STB_WEAK};
        if (symbol.st_shndx == SHN_UNDEF || type == STT_SECTION || type == STT_TLS ||
            !place(file, &symbol, &entry.symbol))
            continue;
        const char *name = symbol_table_name(&table, &symbol);
        if (is_marker(name, &symbol))
            continue;
        if (entry.has_size && symbol.st_size < entry.symbol.end - entry.symbol.start)
            entry.symbol.end = entry.symbol.start + symbol.st_size;
        const char *version = version_of(name);
        entry.symbol.name =
            version ? arena_text(&symbols->names, name, (size_t)(version - name)) : name;
        if (plt_is_section(elf_file_section_name(file, symbol.st_shndx)))
            treat_as_stub(symbols, &entry);
        vec_push(&symbols->entries, entry);
    }
}

/* Of aliases, the one that people call it by: `read` rather than `__libc_read`. */
static int compare_aliases(const struct entry *one, const struct entry *other)
{
    if ((one->rank == RANK_BOUNDARY) != (other->rank == RANK_BOUNDARY))
        return one->rank == RANK_BOUNDARY ? 1 : -1;
    if (one->has_size != other->has_size)
        return one->has_size ? -1 : 1;
    if (one->symbol.end != other->symbol.end)
        return COMPARE(other->symbol.end, one->symbol.end);
    if (one->rank != other->rank)
        return COMPARE(other->rank, one->rank);
    const char *name = one->symbol.name, *other_name = other->symbol.name;
    const size_t underscores = strspn(name, "_"), other_underscores = strspn(other_name, "_");
    if (underscores != other_underscores)
        return COMPARE(underscores, other_underscores);
    return one->is_weak != other->is_weak ? COMPARE(one->is_weak, other->is_weak)
                                          : strcmp(name, other_name);
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *one = a, *other = b;
    return one->symbol.start != other->symbol.start
               ? COMPARE(one->symbol.start, other->symbol.start)
               : compare_aliases(one, other);
}

/* Of the entries from `index` outwards, the first that covers the address, plus one; or 0. */
static size_t covering(const struct elf_symbols *symbols, size_t index_plus_one, uint64_t address)
{
    while (index_plus_one && address >= symbols->entries.items[index_plus_one - 1].symbol.end)
        index_plus_one = symbols->entries.items[index_plus_one - 1].enclosing;
    return index_plus_one;
}

/* Sorts, keeps one symbol an address, drops labels inside functions, and ends those of size 0. */
static void settle(struct elf_symbols *symbols)
{
    vec_sort(&symbols->entries, compare_entries);
    struct entry *entries = symbols->entries.items;
    size_t kept = 0;
    for (size_t i = 0; i < symbols->entries.count; i++) {
        struct entry entry = entries[i];
        struct entry *last = kept ? &entries[kept - 1] : NULL;
        if (last && last->symbol.start == entry.symbol.start)
            continue;
        if (last && !last->has_size)
            last->symbol.end = MIN_OF(last->symbol.end, entry.symbol.start);
        entry.enclosing = (uint32_t)covering(symbols, kept, entry.symbol.start);
        if (entry.rank != RANK_BOUNDARY && (entry.has_size || !entry.enclosing))
            entries[kept++] = entry;
    }
    symbols->entries.count = kept;
}

/* The address may have the Thumb bit. */
static const char *resolver_at(const struct elf_symbols *resolvers, uint64_t address)
{
    const struct elf_symbol *found = elf_symbols_find(resolvers, address);
    return found && address - found->start <= 1 ? found->name : NULL;
}

static void add_stubs(struct elf_symbols *symbols)
{
    AUTO_VEC plt_entries stubs = {0};
    plt_read(symbols->code, &stubs);
    struct elf_symbols resolvers = {0};
    vec_each (entry, &symbols->entries)
        if (entry->rank == RANK_RESOLVER)
            vec_push(&resolvers.entries, *entry);
    settle(&resolvers);
    vec_each (stub, &stubs) {
        const char *callee = stub->callee ? stub->callee : resolver_at(&resolvers, stub->resolver);
        if (!callee || !*callee || stub->start == stub->end)
            continue;
        const struct elf_symbol symbol = {stub->start, stub->end,
                                          stub_name(symbols, callee, strlen(callee))};
        vec_push(&symbols->entries, (struct entry){symbol, .rank = RANK_STUB, .has_size = true});
    }
    vec_free(&resolvers.entries);
}

/* MiniDebugInfo: an xz-compressed ELF file with the symbols that the dynamic table lacks. */
static struct elf_file *open_mini_debug(struct elf_file *file)
{
    struct elf_section section;
    struct elf_file *inner = NULL;
    if (file && elf_file_section(file, ".gnu_debugdata", &section))
        error_destroy(elf_file_open_compressed(section.bytes, elf_file_name(file), &inner));
    return inner;
}

struct elf_symbols *elf_symbols_create(struct elf_file *code, struct elf_file *debug)
{
    struct elf_symbols *symbols = NEW(struct elf_symbols);
    symbols->code = elf_file_retain(code);
    symbols->debug = elf_file_retain(debug);
    if (debug)
        add_table(symbols, debug, SHT_SYMTAB);
    if (code && code != debug && !symbols->entries.count)
        add_table(symbols, code, SHT_SYMTAB);
    if (!symbols->entries.count)
        symbols->mini_debug = open_mini_debug(debug);
    if (!symbols->entries.count && !symbols->mini_debug)
        symbols->mini_debug = open_mini_debug(code);
    if (symbols->mini_debug)
        add_table(symbols, symbols->mini_debug, SHT_SYMTAB);
    if (code || debug)
        add_table(symbols, code ? code : debug, SHT_DYNSYM);
    if (code)
        add_stubs(symbols);
    settle(symbols);
    return symbols;
}

const struct elf_symbol *elf_symbols_find(const struct elf_symbols *symbols, uint64_t address)
{
    const size_t found =
        covering(symbols, vec_count_up_to(&symbols->entries, symbol.start, address), address);
    return found ? &symbols->entries.items[found - 1].symbol : NULL;
}

bool elf_symbol_address(struct elf_file *file, const char *name, uint64_t *address)
{
    const struct symbol_table table = symbol_table_of(file, SHT_SYMTAB);
    GElf_Sym symbol;
    for (size_t i = 1; symbol_table_get(&table, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF && text_equals(symbol_table_name(&table, &symbol), name)) {
            *address = symbol.st_value;
            return true;
        }
    }
    return false;
}

static bool table_defines(struct elf_file *file, unsigned section_type,
                          bool (*is_wanted)(const char *name))
{
    const struct symbol_table table = symbol_table_of(file, section_type);
    GElf_Sym symbol;
    for (size_t i = 1; symbol_table_get(&table, i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF && is_wanted(symbol_table_name(&table, &symbol)))
            return true;
    return false;
}

bool elf_exported_symbol(struct elf_file *file, const char *name, struct elf_symbol *found)
{
    struct symbol_table table = symbol_table_of(file, SHT_DYNSYM);
    if (!table.entries.left)
        table = symbol_table_of(file, SHT_SYMTAB);
    GElf_Sym symbol;
    for (size_t i = 1; symbol_table_get(&table, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF && text_equals(symbol_table_name(&table, &symbol), name)) {
            *found = (struct elf_symbol){symbol.st_value, symbol.st_value + symbol.st_size, name};
            return true;
        }
    }
    return false;
}

bool elf_may_define(struct elf_file *file, bool (*is_wanted)(const char *name))
{
    if (!file)
        return false;
    const bool may = elf_file_has_section(file, ".gnu_debugdata") ||
                     table_defines(file, SHT_SYMTAB, is_wanted) ||
                     table_defines(file, SHT_DYNSYM, is_wanted);
    elf_file_release_pages(file);
    return may;
}

void elf_symbols_destroy(struct elf_symbols *symbols)
{
    if (!symbols)
        return;
    vec_free(&symbols->entries);
    arena_deinit(&symbols->names);
    elf_file_close(symbols->code);
    elf_file_close(symbols->debug);
    elf_file_close(symbols->mini_debug);
    free(symbols);
}

#include "lib/elf/entries.h"

#include "lib/base/limits.h"

static unsigned symbol_size(unsigned word_size)
{
    return word_size == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
}

static struct symbol_table table_over(const struct elf_file *file, struct cursor entries,
                                      struct cursor names)
{
    while (names.left && names.next[names.left - 1])
        names.left--;
    return (struct symbol_table){entries, names, elf_file_word_size(file)};
}

struct symbol_table symbol_table_in_section(struct elf_file *file, size_t index)
{
    const GElf_Shdr *header = elf_file_section_header(file, index);
    return table_over(file, elf_file_section_bytes(file, index),
                      elf_file_section_bytes(file, header ? header->sh_link : 0));
}

struct cursor dynamic_entries(const struct elf_file *file)
{
    size_t count;
    const GElf_Phdr *segments = elf_file_segments(file, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            return elf_file_bytes_at(file, segments[i].p_vaddr);
    return (struct cursor){0};
}

bool dynamic_entry_read(struct cursor *entries, unsigned word_size, GElf_Dyn *entry)
{
    entry->d_tag = (int64_t)cursor_word(entries, word_size);
    entry->d_un.d_val = cursor_word(entries, word_size);
    return !entries->overrun && entry->d_tag != DT_NULL;
}

uint64_t dynamic_value(const struct elf_file *file, int64_t tag)
{
    struct cursor entries = dynamic_entries(file);
    for (GElf_Dyn entry; dynamic_entry_read(&entries, elf_file_word_size(file), &entry);)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* The last symbol ends the chain of the bucket that starts latest. */
static uint64_t count_in_gnu_hash(struct cursor hash, unsigned word_size)
{
    const uint32_t bucket_count = cursor_u32(&hash), first_hashed = cursor_u32(&hash);
    const uint32_t filter_words = cursor_u32(&hash);
    cursor_skip(&hash, 4 + (uint64_t)filter_words * word_size);
    uint64_t last = 0;
    for (struct cursor buckets = cursor_take_array(&hash, bucket_count, 4); buckets.left;) {
        const uint32_t first = cursor_u32(&buckets);
        last = MAX_OF(last, first);
    }
    if (last < first_hashed)
        return first_hashed;
    cursor_skip(&hash, (last - first_hashed) * 4);
    while (hash.left && !(cursor_u32(&hash) & 1))
        last++;
    return last + 1;
}

/* Only the hash tables tell how many dynamic symbols there are. */
static uint64_t count_dynamic_symbols(const struct elf_file *file)
{
    const unsigned word_size = elf_file_word_size(file);
    const uint64_t gnu_hash = dynamic_value(file, DT_GNU_HASH), hash = dynamic_value(file, DT_HASH);
    if (gnu_hash)
        return count_in_gnu_hash(elf_file_bytes_at(file, gnu_hash), word_size);
    const unsigned entry_size = elf_file_header(file)->e_machine == EM_S390 ? word_size : 4;
    struct cursor chain_count = cursor_at(elf_file_bytes_at(file, hash), entry_size);
    return hash ? cursor_word(&chain_count, entry_size) : 0;
}

static struct symbol_table table_in_dynamic_segment(const struct elf_file *file)
{
    struct cursor entries = elf_file_bytes_at(file, dynamic_value(file, DT_SYMTAB));
    struct cursor names = elf_file_bytes_at(file, dynamic_value(file, DT_STRTAB));
    return table_over(file,
                      cursor_take_array(&entries, count_dynamic_symbols(file),
                                        symbol_size(elf_file_word_size(file))),
                      cursor_take(&names, dynamic_value(file, DT_STRSZ)));
}

struct symbol_table symbol_table_of(struct elf_file *file, unsigned section_type)
{
    for (size_t i = 1; i < elf_file_section_count(file); i++)
        if (elf_file_section_header(file, i)->sh_type == section_type)
            return symbol_table_in_section(file, i);
    return section_type == SHT_DYNSYM ? table_in_dynamic_segment(file)
                                      : (struct symbol_table){.word_size = 4};
}

bool symbol_table_get(const struct symbol_table *table, uint64_t index, GElf_Sym *symbol)
{
    const unsigned size = symbol_size(table->word_size);
    if (index >= table->entries.left / size)
        return false;
    struct cursor entry = cursor_at(table->entries, index * size);
    symbol->st_name = cursor_u32(&entry);
    if (table->word_size == 4) {
        symbol->st_value = cursor_u32(&entry);
        symbol->st_size = cursor_u32(&entry);
    }
    symbol->st_info = cursor_u8(&entry);
    symbol->st_other = cursor_u8(&entry);
    symbol->st_shndx = cursor_u16(&entry);
    if (table->word_size != 4) {
        symbol->st_value = cursor_u64(&entry);
        symbol->st_size = cursor_u64(&entry);
    }
    return true;
}

const char *symbol_table_name(const struct symbol_table *table, const GElf_Sym *symbol)
{
    if (symbol->st_name >= table->names.left)
        return "";
    const char *name = (const char *)table->names.next + symbol->st_name;
    return strnlen(name, LIMIT_NAME_BYTES) < LIMIT_NAME_BYTES ? name : "";
}

bool relocation_read(struct cursor *entries, unsigned word_size, unsigned section_type,
                     struct relocation *relocation)
{
    relocation->offset = cursor_word(entries, word_size);
    const uint64_t info = cursor_word(entries, word_size);
    relocation->symbol = (uint32_t)(word_size == 4 ? ELF32_R_SYM(info) : ELF64_R_SYM(info));
    relocation->type = (uint32_t)(word_size == 4 ? ELF32_R_TYPE(info) : ELF64_R_TYPE(info));
    relocation->addend = section_type == SHT_RELA ? cursor_word(entries, word_size) : 0;
    return !entries->overrun;
}

#include "lib/unwind/sframe.h"

#define SEGMENT_SFRAME 0x6474e554
#define MAGIC 0xdee2
#define IS_SORTED 1
#define STARTS_ARE_RELATIVE_TO_ENTRY 4

/* Of a function. */
#define ROW_ADDRESS_SIZE_MASK 0xf
#define REPEATS 0x10
#define IS_SIGNAL_FRAME 0x80
#define KIND_MASK 0x1f
#define KIND_FLEXIBLE 1
#define FIRST_VERSION_REPEAT_SIZE 16

/* Of a flexible row's control word. */
#define FROM_REGISTER 1
#define LOADS 2
#define REGISTER_SHIFT 3

struct sframe_function {
    uint64_t start;
    uint32_t size, row_count;
    uint8_t info, kind, repeat_size;
    struct cursor rows;
};

struct sframe_row {
    struct cursor words;
    unsigned word_size;
    bool is_from_sp;
};

static size_t entry_size(uint8_t version)
{
    return version == 1 ? 17 : version == 2 ? 20 : 16;
}

static struct elf_section find_table(struct elf_file *file)
{
    struct elf_section section = {0};
    size_t count;
    const GElf_Phdr *segments = elf_file_segments(file, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == SEGMENT_SFRAME)
            section = (struct elf_section){elf_file_bytes_at(file, segments[i].p_vaddr),
                                           segments[i].p_vaddr};
    if (!section.bytes.left && !elf_file_section(file, ".sframe", &section))
        return (struct elf_section){0};
    return section;
}

struct sframe sframe_open(struct elf_file *file)
{
    const unsigned machine = elf_file_header(file)->e_machine;
    const struct elf_section section = find_table(file);
    struct cursor header = section.bytes;
    const uint16_t magic = cursor_u16(&header);
    struct sframe table = {.section_address = section.address};
    table.version = cursor_u8(&header);
    table.flags = cursor_u8(&header);
    cursor_skip(&header, 1);
    table.fixed_fp_offset = (int8_t)cursor_u8(&header);
    table.fixed_return_offset = (int8_t)cursor_u8(&header);
    const uint8_t extra_size = cursor_u8(&header);
    const uint32_t function_count = cursor_u32(&header);
    cursor_skip(&header, sizeof(uint32_t));
    const uint32_t rows_size = cursor_u32(&header);
    const uint32_t functions_offset = cursor_u32(&header);
    struct cursor rows = cursor_at(header, sizeof(uint32_t) + (uint64_t)extra_size);
    struct cursor functions = cursor_at(rows, functions_offset);
    cursor_skip(&rows, cursor_u32(&header));
    table.functions_address = section.address + (section.bytes.left - functions.left);
    table.functions = cursor_take_array(&functions, function_count, entry_size(table.version));
    table.rows = cursor_take(&rows, rows_size);
    const bool is_usable = magic == MAGIC && table.version >= 1 && table.version <= 3 &&
                           table.flags & IS_SORTED &&
                           (machine == EM_X86_64 || machine == EM_AARCH64);
    return is_usable ? table : (struct sframe){0};
}

static struct sframe_function function_at(const struct sframe *table, size_t index)
{
    const size_t offset = index * entry_size(table->version);
    struct cursor entry = cursor_at(table->functions, offset);
    struct sframe_function function = {.repeat_size = FIRST_VERSION_REPEAT_SIZE};
    function.start =
        table->version == 3 ? cursor_u64(&entry) : (uint64_t)(int32_t)cursor_u32(&entry);
    function.start += table->flags & STARTS_ARE_RELATIVE_TO_ENTRY
                          ? table->functions_address + offset
                          : table->section_address;
    function.size = cursor_u32(&entry);
    function.rows = cursor_at(table->rows, cursor_u32(&entry));
    /* The third version keeps the rest before the rows. */
    struct cursor *rest = table->version == 3 ? &function.rows : &entry;
    function.row_count = table->version == 3 ? cursor_u16(rest) : cursor_u32(rest);
    function.info = cursor_u8(rest);
    function.kind = table->version == 3 ? cursor_u8(rest) & KIND_MASK : 0;
    if (table->version > 1)
        function.repeat_size = cursor_u8(rest);
    return function;
}

static bool find_function(const struct sframe *table, uint64_t address,
                          struct sframe_function *function)
{
    size_t low = 0, high = table->functions.left / entry_size(table->version);
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (function_at(table, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low)
        *function = function_at(table, low - 1);
    return low && address - function->start < function->size;
}

static uint32_t read_unsigned(struct cursor *bytes, unsigned size)
{
    return size == 1 ? cursor_u8(bytes) : size == 2 ? cursor_u16(bytes) : cursor_u32(bytes);
}

static int32_t read_offset(struct sframe_row *row)
{
    const uint32_t word = read_unsigned(&row->words, row->word_size);
    return row->word_size == 1 ? (int8_t)word : row->word_size == 2 ? (int16_t)word : (int32_t)word;
}

static bool find_row(struct sframe_function function, uint64_t address, struct sframe_row *found)
{
    const unsigned address_form = function.info & ROW_ADDRESS_SIZE_MASK;
    uint64_t offset = address - function.start;
    if (function.info & REPEATS && function.repeat_size)
        offset %= function.repeat_size;
    bool has_found = false;
    for (uint32_t i = 0; i < function.row_count && address_form <= 2; i++) {
        if (read_unsigned(&function.rows, 1U << address_form) > offset)
            break;
        const uint8_t info = cursor_u8(&function.rows);
        const unsigned word_size = 1U << (info >> 5 & 3), word_count = info >> 1 & 0xf;
        *found = (struct sframe_row){cursor_take_array(&function.rows, word_count, word_size),
                                     word_size, info & 1};
        has_found = !function.rows.overrun && word_size <= sizeof(uint32_t);
        if (!has_found)
            break;
    }
    return has_found;
}

static void read_plain_row(const struct sframe *table, const struct arch *arch,
                           struct sframe_row row, struct unwind_rule *rule)
{
    recipe_set(&rule->cfa, row.is_from_sp ? arch->sp : arch->fp, read_offset(&row), false);
    if (!table->fixed_return_offset && row.words.left)
        recipe_set(&rule->return_address, BASE_CFA, read_offset(&row), true);
    if (row.words.left)
        rule_save(rule, arch->fp, BASE_CFA, read_offset(&row), true);
}

/* A control word and an offset, or a lone zero that leaves the recipe as it is. */
static bool read_recipe(struct sframe_row *row, struct register_rule *recipe)
{
    const uint32_t control = row->words.left ? read_unsigned(&row->words, row->word_size) : 0;
    const uint32_t base = control & FROM_REGISTER ? control >> REGISTER_SHIFT : BASE_CFA;
    if (control)
        recipe_set(recipe, (uint8_t)base, read_offset(row), control & LOADS);
    return !row->words.overrun && (base < REGISTER_COUNT || !(control & FROM_REGISTER));
}

static bool read_flexible_row(const struct arch *arch, struct sframe_row row,
                              struct unwind_rule *rule)
{
    struct register_rule fp = {.base = arch->fp};
    rule->cfa.base = BASE_CFA;
    if (!read_recipe(&row, &rule->cfa) || rule->cfa.base == BASE_CFA ||
        !read_recipe(&row, &rule->return_address) || !read_recipe(&row, &fp))
        return false;
    if (fp.base != arch->fp || fp.offset || fp.loads)
        rule_save(rule, arch->fp, fp.base, fp.offset, fp.loads);
    return true;
}

bool sframe_rule(const struct sframe *table, const struct arch *arch, uint64_t address,
                 struct unwind_rule *rule)
{
    struct sframe_function function;
    struct sframe_row row;
    if (!find_function(table, address, &function) || function.kind > KIND_FLEXIBLE ||
        (table->version == 3 && function.info & IS_SIGNAL_FRAME) ||
        !find_row(function, address, &row))
        return false;
    rule->kind = row.words.left ? RULE_STEP : RULE_ROOT;
    if (rule->kind == RULE_ROOT)
        return true;
    if (table->fixed_return_offset)
        recipe_set(&rule->return_address, BASE_CFA, table->fixed_return_offset, true);
    else
        recipe_set(&rule->return_address, arch->link, 0, false);
    if (table->fixed_fp_offset)
        rule_save(rule, arch->fp, BASE_CFA, table->fixed_fp_offset, true);
    if (function.kind != KIND_FLEXIBLE)
        read_plain_row(table, arch, row, rule);
    else if (!read_flexible_row(arch, row, rule))
        rule->kind = RULE_DEAD_END;
    if (rule->return_address.base == NO_REGISTER)
        rule->kind = RULE_DEAD_END;
    return true;
}

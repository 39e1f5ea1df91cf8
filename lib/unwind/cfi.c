#include "lib/unwind/cfi.h"

#include <dwarf.h>

#include "lib/base/text.h"

/* The section .eh_frame if its index comes after it, as gold has them; else NULL. */
static Elf_Scn *table_before_its_index(struct elf_file *file)
{
    size_t table = 0;
    for (size_t i = 1; i < elf_file_section_count(file); i++) {
        const char *name = elf_file_section_name(file, i);
        if (text_equals(name, ".eh_frame_hdr"))
            return table ? elf_getscn(elf_file_handle(file), table) : NULL;
        if (text_equals(name, ".eh_frame") &&
            elf_file_section_header(file, i)->sh_type != SHT_NOBITS)
            table = i;
    }
    return NULL;
}

/*
 * libdw stops looking for the index once it sees the table. It then reads every entry, which for
 * LLVM takes 12 MB. While the table has no name, it finds both through the program headers.
 */
static Dwarf_CFI *open_with_late_index(struct elf_file *file)
{
    Elf_Scn *table = table_before_its_index(file);
    GElf_Shdr named;
    if (!table || !gelf_getshdr(table, &named))
        return NULL;
    GElf_Shdr nameless = named;
    nameless.sh_name = 0;
    gelf_update_shdr(table, &nameless);
    Dwarf_CFI *opened = dwarf_getcfi_elf(elf_file_handle(file));
    gelf_update_shdr(table, &named);
    return opened;
}

void cfi_open_eh_frame(struct cfi *cfi, struct elf_file *file)
{
    cfi->table = open_with_late_index(file);
    if (!cfi->table)
        cfi->table = dwarf_getcfi_elf(elf_file_handle(file));
}

void cfi_open_debug_frame(struct cfi *cfi, struct elf_file *file)
{
    const char *const name = ".debug_frame";
    struct elf_section section;
    if (!elf_file_section(file, name, &section))
        return;
    cfi_deinit(cfi);
    const struct image_target target = {section.bytes.big_endian, elf_file_word_size(file),
                                        elf_file_header(file)->e_machine};
    cfi->image = dwarf_image_open(target, &name, &section.bytes, 1);
    cfi->table = cfi->image.dwarf ? dwarf_getcfi(cfi->image.dwarf) : NULL;
}

static bool fits_offset(Dwarf_Word number)
{
    return (int64_t)number >= INT32_MIN && (int64_t)number <= INT32_MAX;
}

static void set_expression(struct register_rule *recipe, const Dwarf_Op *operations, size_t count,
                           bool loads)
{
    recipe_set(recipe, BASE_EXPRESSION, 0, loads);
    recipe->operations = operations;
    recipe->operation_count = (uint32_t)count;
}

static bool read_cfa(Dwarf_Frame *frame, struct register_rule *recipe)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || !count)
        return false;
    /* libdw keeps this form inside the frame, and real expressions for as long as the table. */
    if (count > 1 || operations->atom != DW_OP_bregx) {
        set_expression(recipe, operations, count, false);
        return true;
    }
    recipe_set(recipe, (uint8_t)operations->number, (int32_t)operations->number2, false);
    return operations->number < REGISTER_COUNT && fits_offset(operations->number2);
}

enum whereabouts {
    HAS_RECIPE,
    UNCHANGED,
    UNDEFINED,
    UNUSABLE,
};

/* libdw spells the simple rules as "CFA, add, and perhaps 'is the value'", or as "register". */
static enum whereabouts read_simple(const Dwarf_Op *operations, size_t count, bool is_value,
                                    struct register_rule *recipe)
{
    if (operations[0].atom == DW_OP_regx) {
        recipe_set(recipe, (uint8_t)operations[0].number, 0, false);
        return operations[0].number < REGISTER_COUNT ? HAS_RECIPE : UNUSABLE;
    }
    const Dwarf_Word offset = count > 1 ? operations[1].number : 0;
    recipe_set(recipe, BASE_CFA, (int32_t)offset, !is_value);
    return fits_offset(offset) ? HAS_RECIPE : UNUSABLE;
}

static enum whereabouts read_register(Dwarf_Frame *frame, int number, struct register_rule *recipe)
{
    Dwarf_Op simple[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, simple, &operations, &count) != 0)
        return UNUSABLE;
    if (!count)
        return operations ? UNDEFINED : UNCHANGED;
    const bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    if (operations == simple)
        return read_simple(operations, count - is_value, is_value, recipe);
    set_expression(recipe, operations, count - is_value, !is_value);
    return HAS_RECIPE;
}

/*
 * A register with no rule is taken as unchanged even where libdw calls it undefined: its defaults
 * are wrong for some that a callee must keep, such as rbx, and the others are never asked for.
 */
static void read_saved(Dwarf_Frame *frame, const struct arch *arch, struct unwind_rule *rule)
{
    /* Every architecture numbers its general registers before its program counter. */
    for (uint8_t number = 0; number < arch->pc; number++) {
        struct register_rule found = {0};
        if (read_register(frame, number, &found) != HAS_RECIPE)
            continue;
        /* For the stack pointer, this only repeats what the CFA is. */
        if (number == arch->sp && found.base == BASE_CFA && !found.loads)
            continue;
        struct register_rule *recipe =
            rule_save(rule, number, found.base, found.offset, found.loads);
        recipe->operations = found.operations;
        recipe->operation_count = found.operation_count;
    }
}

static enum rule_kind read_rule(Dwarf_Frame *frame, const struct arch *arch,
                                struct unwind_rule *rule)
{
    const int link = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_return);
    rule->caller_is_interrupted = rule->is_signal_return;
    const enum whereabouts found =
        link < 0 ? UNUSABLE : read_register(frame, link, &rule->return_address);
    if (found == UNDEFINED)
        return RULE_ROOT;
    if (found == UNCHANGED && link < REGISTER_COUNT)
        recipe_set(&rule->return_address, (uint8_t)link, 0, false);
    else if (found != HAS_RECIPE)
        return RULE_DEAD_END;
    if (!read_cfa(frame, &rule->cfa))
        return RULE_DEAD_END;
    read_saved(frame, arch, rule);
    return RULE_STEP;
}

bool cfi_rule(const struct cfi *cfi, const struct arch *arch, uint64_t address,
              struct unwind_rule *rule)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!cfi->table || dwarf_cfi_addrframe(cfi->table, address, &frame) != 0)
        return false;
    rule->kind = read_rule(frame, arch, rule);
    return true;
}

void cfi_deinit(struct cfi *cfi)
{
    if (cfi->table && !cfi->image.dwarf)
        dwarf_cfi_end(cfi->table);
    dwarf_image_deinit(&cfi->image);
    *cfi = (struct cfi){0};
}

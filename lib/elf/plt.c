/*
 * Linkers order and size their stubs in many ways, so we trust no layout: we decode the slot that
 * each stub jumps through, and the relocation of that slot names it.
 */
#include "lib/elf/plt.h"

#include "lib/base/text.h"
#include "lib/elf/entries.h"

struct slot {
    uint64_t address;
    const char *callee;
    uint64_t resolver;
};

typedef VEC(struct slot) slot_list;

/* A place in a PLT section. */
struct stub_code {
    struct cursor code;
    uint64_t address;
    uint64_t offset_table; /* What %ebx holds in position-independent i386 code. */
};

struct stub_form {
    /* Whether a jump through a slot starts at the stub. */
    bool (*decode)(struct stub_code stub, uint64_t *slot);
    unsigned machine;
    unsigned step;     /* The alignment of instructions. */
    unsigned longest;  /* The size of the longest stub. */
    uint32_t prologue; /* An instruction that may precede the jump, or 0. */
};

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* jmp *slot(%rip) */
static bool decode_x86_64(struct stub_code stub, uint64_t *slot)
{
    const uint16_t opcode = cursor_u16(&stub.code);
    *slot = stub.address + 6 + sign_extend(cursor_u32(&stub.code), 32);
    return opcode == 0x25ff;
}

/* jmp *slot, or jmp *slot(%ebx) */
static bool decode_i386(struct stub_code stub, uint64_t *slot)
{
    const uint16_t opcode = cursor_u16(&stub.code);
    *slot = (uint32_t)(cursor_u32(&stub.code) + (opcode == 0xa3ff ? stub.offset_table : 0));
    return opcode == 0x25ff || opcode == 0xa3ff;
}

/* adrp x16, page; ldr x17, [x16, #offset] */
static bool decode_aarch64(struct stub_code stub, uint64_t *slot)
{
    stub.code.big_endian = false;
    const uint32_t adrp = cursor_u32(&stub.code), ldr = cursor_u32(&stub.code);
    const uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    *slot = (stub.address & ~UINT64_C(0xfff)) + (pages << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
    return (adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211;
}

static uint32_t arm_immediate(uint32_t instruction)
{
    const uint32_t value = instruction & 0xff, rotation = (instruction >> 8 & 0xf) * 2;
    return rotation ? value >> rotation | value << (32 - rotation) : value;
}

/* add ip, pc, #a; add ip, ip, #b, once or twice; ldr pc, [ip, #c]!; or the form with a literal. */
static bool decode_arm(struct stub_code stub, uint64_t *slot)
{
    uint32_t instruction = cursor_u32(&stub.code);
    if (instruction == 0xe59fc004) {
        cursor_skip(&stub.code, 8);
        *slot = (uint32_t)(stub.address + 12 + cursor_u32(&stub.code));
        return true;
    }
    if ((instruction & 0xfffff000) != 0xe28fc000)
        return false;
    uint32_t target = (uint32_t)stub.address + 8;
    do {
        target += arm_immediate(instruction);
        instruction = cursor_u32(&stub.code);
    } while ((instruction & 0xfffff000) == 0xe28cc000);
    *slot = target + (instruction & 0xfff);
    return (instruction & 0xfffff000) == 0xe5bcf000;
}

/* auipc t3, high; ld t3, low(t3) */
static bool decode_riscv(struct stub_code stub, uint64_t *slot)
{
    const uint32_t auipc = cursor_u32(&stub.code), load = cursor_u32(&stub.code);
    *slot = stub.address + sign_extend(auipc & 0xfffff000, 32) + sign_extend(load >> 20, 12);
    return (auipc & 0xfff) == 0xe17 && (load & 0x7f) == 0x03;
}

/* larl %r1, slot */
static bool decode_s390x(struct stub_code stub, uint64_t *slot)
{
    const uint16_t opcode = cursor_u16(&stub.code);
    *slot = stub.address + 2 * sign_extend(cursor_u32(&stub.code), 32);
    return opcode == 0xc010;
}

static const struct stub_form stub_forms[] = {
    {decode_x86_64, EM_X86_64, 1, 16, 0},
    {decode_i386, EM_386, 1, 16, 0},
    {decode_aarch64, EM_AARCH64, 4, 24, 0xd503245f /* bti c */},
    {decode_arm, EM_ARM, 4, 20, 0x46c04778 /* bx pc; nop, for callers in Thumb */},
    {decode_riscv, EM_RISCV, 4, 16, 0},
    {decode_s390x, EM_S390, 2, 32, 0},
};

static int compare_slots(const void *a, const void *b)
{
    return COMPARE(((const struct slot *)a)->address, ((const struct slot *)b)->address);
}

static bool is_offset_table(const char *name)
{
    return text_starts_with(name, ".got") || text_starts_with(name, ".igot");
}

static void add_slots(struct elf_file *file, size_t index, uint64_t lowest, slot_list *slots)
{
    const GElf_Shdr *header = elf_file_section_header(file, index);
    const unsigned word_size = elf_file_word_size(file);
    const struct symbol_table symbols = symbol_table_in_section(file, header->sh_link);
    struct cursor entries = elf_file_section_bytes(file, index);
    for (struct relocation entry; relocation_read(&entries, word_size, header->sh_type, &entry);) {
        if (entry.offset < lowest)
            continue;
        struct slot slot = {entry.offset, NULL, entry.addend};
        GElf_Sym symbol;
        if (entry.symbol && symbol_table_get(&symbols, entry.symbol, &symbol)) {
            slot.callee = symbol_table_name(&symbols, &symbol);
        } else if (header->sh_type == SHT_REL) {
            struct cursor contents = elf_file_bytes_at(file, entry.offset);
            slot.resolver = cursor_word(&contents, word_size);
        }
        vec_push(slots, slot);
    }
}

static void read_slots(struct elf_file *file, slot_list *slots)
{
    /* Most relocations are of constant data, which lies below the offset tables. */
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 1; i < elf_file_section_count(file); i++)
        if (is_offset_table(elf_file_section_name(file, i)))
            lowest = MIN_OF(lowest, elf_file_section_header(file, i)->sh_addr);
    uint64_t bytes_read = 0;
    for (size_t i = 1; i < elf_file_section_count(file); i++) {
        const GElf_Shdr *header = elf_file_section_header(file, i);
        if ((header->sh_type == SHT_REL || header->sh_type == SHT_RELA) &&
            (header->sh_flags & SHF_ALLOC) &&
            header->sh_size <= elf_file_bytes(file).left - bytes_read) {
            bytes_read += header->sh_size;
            add_slots(file, i, lowest, slots);
        }
    }
    vec_sort(slots, compare_slots);
}

/* x86 stubs start with one of several prologues, but all in a section have one size. */
static unsigned x86_stub_size(const struct stub_form *form, struct stub_code stub)
{
    uint64_t slot;
    if (!form->decode(stub, &slot))
        return 16;
    stub.code = cursor_at(stub.code, 8);
    return stub.code.left == 0 || form->decode(stub, &slot) ? 8 : 16;
}

static void read_stubs(const struct stub_form *form, const struct stub_code first,
                       const slot_list *slots, plt_entries *entries)
{
    const unsigned fixed_size = form->step == 1 ? x86_stub_size(form, first) : 0;
    const size_t earlier_count = entries->count;
    for (size_t at = 0; at < first.code.left; at += form->step) {
        const struct stub_code stub = {cursor_at(first.code, at), first.address + at,
                                       first.offset_table};
        uint64_t address;
        const size_t count =
            form->decode(stub, &address) ? vec_count_up_to(slots, address, address) : 0;
        if (!count || slots->items[count - 1].address != address)
            continue;
        size_t start = fixed_size ? at - at % fixed_size : at;
        struct cursor before = cursor_at(first.code, at < 4 ? 0 : at - 4);
        if (form->prologue && at >= 4 && cursor_u32(&before) == form->prologue)
            start -= 4;
        const size_t end =
            MIN_OF(start + (fixed_size ? fixed_size : form->longest), first.code.left);
        if (entries->count > earlier_count)
            vec_last(entries)->end = MIN_OF(vec_last(entries)->end, first.address + start);
        const struct slot *slot = &slots->items[count - 1];
        vec_push(entries, (struct plt_entry){first.address + start, first.address + end,
                                             slot->callee, slot->resolver});
    }
}

/* `table_name` is the section that i386's %ebx is taken to point to. */
static plt_entries read_sections(struct elf_file *file, const struct stub_form *form,
                                 const slot_list *slots, const char *table_name)
{
    static const char *const section_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    plt_entries entries = {0};
    struct elf_section table = {0}, stubs;
    elf_file_section(file, table_name, &table);
    for (size_t i = 0; i < COUNT_OF(section_names); i++)
        if (elf_file_section(file, section_names[i], &stubs))
            read_stubs(form, (struct stub_code){stubs.bytes, stubs.address, table.address}, slots,
                       &entries);
    return entries;
}

void plt_read(struct elf_file *file, plt_entries *entries)
{
    const struct stub_form *form = stub_forms;
    while (form->machine != elf_file_header(file)->e_machine)
        if (++form == stub_forms + COUNT_OF(stub_forms))
            return;
    AUTO_VEC slot_list slots = {0};
    read_slots(file, &slots);
    /* Linkers differ on %ebx, and nothing records it. From the right table, every stub has a slot.
     */
    AUTO_VEC plt_entries usual = read_sections(file, form, &slots, ".got.plt");
    AUTO_VEC plt_entries other = {0};
    if (form->machine == EM_386)
        other = read_sections(file, form, &slots, ".got");
    const plt_entries *best = other.count > usual.count ? &other : &usual;
    vec_append(entries, best->items, best->count);
}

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
    uint64_t stored; /* What it holds before the loader has run. */
};

typedef VEC(struct slot) slot_list;

/* A place in a PLT section. */
struct stub_code {
    struct cursor code;
    uint64_t address;
    uint64_t offset_table; /* What %ebx holds in position-independent i386 code. */
};

struct stub_form {
    /* The most bytes that the stub which starts here can have, or 0 if none does. */
    unsigned (*decode)(struct stub_code stub, uint64_t *slot);
    unsigned machine;
    unsigned step; /* The alignment of stubs. */
};

#define X86_STUB_SIZE 16
#define X86_LAZY_RETPOLINE_SIZE 32
#define X86_CALL "\xe8"
#define X86_PUSH "\x68"
#define X86_BND "\xf2"

static const char *const section_names[] = {".plt", ".plt.sec", ".plt.bnd", ".plt.got", ".iplt"};

bool plt_is_section(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(section_names); i++)
        if (text_equals(name, section_names[i]))
            return true;
    return false;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* Steps over the bytes, if they come next. */
static bool skip_bytes(struct cursor *code, const char *bytes)
{
    const size_t size = strlen(bytes);
    const bool matches = code->left >= size && memcmp(code->next, bytes, size) == 0;
    cursor_skip(code, matches ? size : 0);
    return matches;
}

static void skip_endbr(struct cursor *code)
{
    if (!skip_bytes(code, "\xf3\x0f\x1e\xfa"))
        skip_bytes(code, "\xf3\x0f\x1e\xfb");
}

/* endbr; mov $index, %r11d or %ecx; bnd. Each may be absent. */
static void skip_x86_prologue(struct cursor *code)
{
    skip_endbr(code);
    if (skip_bytes(code, "\x41\xbb") || skip_bytes(code, "\xb9"))
        cursor_skip(code, 4);
    skip_bytes(code, X86_BND);
}

/* jmp *slot(%rip), or a retpoline's mov slot(%rip), %r11 */
static unsigned decode_x86_64(struct stub_code stub, uint64_t *slot)
{
    struct cursor code = stub.code;
    skip_x86_prologue(&code);
    const bool is_retpoline = skip_bytes(&code, "\x4c\x8b\x1d");
    if (!is_retpoline && !skip_bytes(&code, "\xff\x25"))
        return 0;
    const uint64_t distance = sign_extend(cursor_u32(&code), 32);
    *slot = stub.address + (stub.code.left - code.left) + distance;
    return is_retpoline && skip_bytes(&code, X86_CALL) ? X86_LAZY_RETPOLINE_SIZE : X86_STUB_SIZE;
}

/* jmp *slot, or a retpoline's push %eax; mov slot, %eax. Either may count from %ebx. */
static unsigned decode_i386(struct stub_code stub, uint64_t *slot)
{
    skip_x86_prologue(&stub.code);
    const bool is_retpoline = skip_bytes(&stub.code, "\x50");
    const bool is_relative = skip_bytes(&stub.code, is_retpoline ? "\x8b\x83" : "\xff\xa3");
    if (!is_relative && !skip_bytes(&stub.code, is_retpoline ? "\xa1" : "\xff\x25"))
        return 0;
    *slot = (uint32_t)(cursor_u32(&stub.code) + (is_relative ? stub.offset_table : 0));
    return is_retpoline ? X86_LAZY_RETPOLINE_SIZE : X86_STUB_SIZE;
}

/* Perhaps bti c; adrp x16, page; ldr x17, [x16, #offset]; up to two more; br x17 */
static unsigned decode_aarch64(struct stub_code stub, uint64_t *slot)
{
    struct cursor code = stub.code;
    code.big_endian = false;
    const uint64_t address = stub.address + (skip_bytes(&code, "\x5f\x24\x03\xd5") ? 4 : 0);
    const uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    const uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    *slot = (address & ~UINT64_C(0xfff)) + (pages << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
    for (int i = 0; i < 3; i++)
        if (cursor_u32(&code) == 0xd61f0220)
            return (unsigned)(stub.code.left - code.left);
    return 0;
}

static uint32_t arm_immediate(uint32_t instruction)
{
    const uint32_t value = instruction & 0xff, rotation = (instruction >> 8 & 0xf) * 2;
    return rotation ? value >> rotation | value << (32 - rotation) : value;
}

/* add ip, pc, #a; add ip, ip, #b, once or twice; ldr pc, [ip, #c]!; or the form with a literal. */
static unsigned decode_arm(struct stub_code stub, uint64_t *slot)
{
    struct cursor code = stub.code;
    uint32_t instruction = cursor_u32(&code);
    /* Callers in Thumb may enter a word earlier, at bx pc. */
    if ((instruction & 0xffff) == 0x4778)
        instruction = cursor_u32(&code);
    uint32_t target = (uint32_t)(stub.address + (stub.code.left - code.left) + 4);
    if (instruction == 0xe59fc004) {
        cursor_skip(&code, 8);
        *slot = target + 4 + cursor_u32(&code);
        return (unsigned)(stub.code.left - code.left);
    }
    if ((instruction & 0xfffff000) != 0xe28fc000)
        return 0;
    do {
        target += arm_immediate(instruction);
        instruction = cursor_u32(&code);
    } while ((instruction & 0xfffff000) == 0xe28cc000);
    *slot = target + (instruction & 0xfff);
    return (instruction & 0xfffff000) == 0xe5bcf000 ? (unsigned)(stub.code.left - code.left) : 0;
}

/* auipc t3, high; ld t3, low(t3) */
static unsigned decode_riscv(struct stub_code stub, uint64_t *slot)
{
    const uint32_t auipc = cursor_u32(&stub.code), load = cursor_u32(&stub.code);
    *slot = stub.address + sign_extend(auipc & 0xfffff000, 32) + sign_extend(load >> 20, 12);
    return (auipc & 0xfff) == 0xe17 && (load & 0x7f) == 0x03 ? 16 : 0;
}

/* larl %r1, slot */
static unsigned decode_s390x(struct stub_code stub, uint64_t *slot)
{
    const uint16_t opcode = cursor_u16(&stub.code);
    *slot = stub.address + 2 * sign_extend(cursor_u32(&stub.code), 32);
    return opcode == 0xc010 ? 32 : 0;
}

static const struct stub_form stub_forms[] = {
    {decode_x86_64, EM_X86_64, 8}, {decode_i386, EM_386, 8},    {decode_aarch64, EM_AARCH64, 4},
    {decode_arm, EM_ARM, 4},       {decode_riscv, EM_RISCV, 4}, {decode_s390x, EM_S390, 8},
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
        struct cursor contents = elf_file_bytes_at(file, entry.offset);
        struct slot slot = {entry.offset, NULL, entry.addend, cursor_word(&contents, word_size)};
        GElf_Sym symbol;
        if (entry.symbol && symbol_table_get(&symbols, entry.symbol, &symbol))
            slot.callee = symbol_table_name(&symbols, &symbol);
        else if (header->sh_type == SHT_REL)
            slot.resolver = slot.stored;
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

static const struct slot *slot_at(const slot_list *slots, uint64_t address)
{
    const size_t count = vec_count_up_to(slots, address, address);
    return count && slots->items[count - 1].address == address ? &slots->items[count - 1] : NULL;
}

/* Any stub ends the one before it, even if no relocation names it. */
static void read_stubs(const struct stub_form *form, const struct stub_code first,
                       const slot_list *slots, plt_entries *entries)
{
    const size_t earlier_count = entries->count;
    uint64_t last_slot = 0;
    for (size_t at = 0; at < first.code.left; at += form->step) {
        const struct stub_code stub = {cursor_at(first.code, at), first.address + at,
                                       first.offset_table};
        uint64_t address;
        const unsigned size = form->decode(stub, &address);
        /* Past its prologue, a stub decodes a second time. */
        if (!size || address == last_slot)
            continue;
        last_slot = address;
        if (entries->count > earlier_count)
            vec_last(entries)->end = MIN_OF(vec_last(entries)->end, stub.address);
        const struct slot *slot = slot_at(slots, address);
        if (slot)
            vec_push(entries,
                     (struct plt_entry){stub.address, stub.address + MIN_OF(size, stub.code.left),
                                        slot->callee, slot->resolver});
    }
}

/* With IBT or MPX, the half of a stub that calls the loader lies apart. Its slot leads there. */
static void read_lazy_halves(struct elf_file *file, const slot_list *slots, plt_entries *entries)
{
    struct elf_section halves;
    if (!elf_file_section(file, ".plt", &halves))
        return;
    vec_each (slot, slots) {
        const uint64_t at = slot->stored - halves.address;
        struct cursor code = cursor_at(halves.bytes, at);
        skip_endbr(&code);
        if (at % X86_STUB_SIZE == 0 && skip_bytes(&code, X86_PUSH))
            vec_push(entries, (struct plt_entry){slot->stored, slot->stored + X86_STUB_SIZE,
                                                 slot->callee, slot->resolver});
    }
}

/* `table_name` is the section that i386's %ebx is taken to point to. */
static plt_entries read_sections(struct elf_file *file, const struct stub_form *form,
                                 const slot_list *slots, const char *table_name)
{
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
    if (form->machine == EM_386 || form->machine == EM_X86_64)
        read_lazy_halves(file, &slots, entries);
}

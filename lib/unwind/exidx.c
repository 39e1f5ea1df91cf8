/* The encoding is that of Arm's Exception Handling ABI, sections 6 and 10. */
#include "lib/unwind/exidx.h"

#include "lib/unwind/arm_code.h"

#define ENTRY_SIZE 8
#define CANNOT_UNWIND 1
#define IS_COMPACT (UINT32_C(1) << 31)
#define MOST_INSTRUCTIONS (3 + 4 * UINT8_MAX)
#define LARGEST_FRAME (INT32_C(1) << 28)
#define FINISH 0xb0

enum {
    SP = 13,
    LR = 14,
    PC = 15
};

struct instructions {
    uint8_t bytes[MOST_INSTRUCTIONS];
    size_t count;
};

/* Runs the instructions on symbols: the virtual stack pointer is `base` plus `offset`. */
struct exidx_machine {
    struct cursor code;
    struct unwind_rule *rule;
    uint8_t base;
    int64_t offset;
    uint32_t popped;
    bool failed;
};

struct elf_section exidx_find(struct elf_file *file)
{
    Elf *elf = elf_file_handle(file);
    size_t count = 0;
    if (elf_file_header(file)->e_machine != EM_ARM || elf_getphdrnum(elf, &count) != 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (gelf_getphdr(elf, (int)i, &header) && header.p_type == PT_ARM_EXIDX) {
            struct cursor bytes = elf_file_bytes_at(file, header.p_vaddr);
            return (struct elf_section){cursor_take(&bytes, header.p_memsz), header.p_vaddr};
        }
    }
    return (struct elf_section){0};
}

/* A signed 31-bit distance from the word's own address. */
static uint32_t relative_target(uint64_t address, uint32_t word)
{
    return (uint32_t)address + ((word & ~IS_COMPACT) | (word << 1 & IS_COMPACT));
}

static uint32_t word_at(struct elf_section index, uint64_t offset)
{
    struct cursor word = cursor_at(index.bytes, offset);
    return cursor_u32(&word);
}

static uint32_t function_of(struct elf_section index, size_t entry)
{
    return relative_target(index.address + entry * ENTRY_SIZE, word_at(index, entry * ENTRY_SIZE));
}

/* The number of entries that start at or before the address. */
static size_t count_up_to(struct elf_section index, uint64_t address)
{
    size_t low = 0, high = index.bytes.left / ENTRY_SIZE;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (function_of(index, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void exidx_bounds(struct elf_section index, uint64_t address, uint64_t *start, uint64_t *end)
{
    const size_t next = count_up_to(index, address);
    if (!next || next == index.bytes.left / ENTRY_SIZE ||
        word_at(index, next * ENTRY_SIZE - sizeof(uint32_t)) == CANNOT_UNWIND)
        return;
    *start = function_of(index, next - 1) & ~UINT32_C(1);
    *end = function_of(index, next) & ~UINT32_C(1);
}

static void add_bytes(struct instructions *instructions, uint32_t word, int count)
{
    while (count--)
        instructions->bytes[instructions->count++] = (uint8_t)(word >> 8 * count);
}

static bool gather(uint32_t first, struct cursor rest, struct instructions *instructions)
{
    uint32_t more_words = 0;
    if (!(first & IS_COMPACT)) {
        /* A personality routine. Those of gcc, clang and rustc are all followed by this form. */
        first = cursor_u32(&rest);
        more_words = first >> 24;
        add_bytes(instructions, first, 3);
    } else if (first >> 24 == 0x80) {
        add_bytes(instructions, first, 3);
    } else if (first >> 24 <= 0x82) {
        more_words = first >> 16 & 0xff;
        add_bytes(instructions, first, 2);
    } else {
        return false;
    }
    while (more_words--)
        add_bytes(instructions, cursor_u32(&rest), 4);
    return !rest.overrun;
}

static void advance(struct exidx_machine *interpreter, int64_t distance)
{
    interpreter->offset += distance;
    interpreter->failed |= interpreter->offset > LARGEST_FRAME ||
                           interpreter->offset < -LARGEST_FRAME || interpreter->popped & 1U << SP;
}

static void pop_registers(struct exidx_machine *interpreter, uint32_t mask)
{
    interpreter->failed |= !mask;
    for (unsigned number = 0; number <= PC && !interpreter->failed; number++) {
        if (!(mask >> number & 1))
            continue;
        const int32_t offset = (int32_t)interpreter->offset;
        if (number != PC)
            rule_save(interpreter->rule, (uint8_t)number, interpreter->base, offset, true);
        if (number == PC || (number == LR && !(interpreter->popped & 1U << PC)))
            recipe_set(&interpreter->rule->return_address, interpreter->base, offset, true);
        advance(interpreter, 4);
    }
    interpreter->popped |= mask;
}

static void rebase(struct exidx_machine *interpreter, uint8_t number)
{
    interpreter->failed |= number == SP || number == PC || interpreter->popped >> number & 1;
    interpreter->base = number;
    interpreter->offset = 0;
}

/* Floating-point and WMMX registers matter only for the room that they take. */
static void run_coprocessor_pop(struct exidx_machine *interpreter, uint8_t code)
{
    if (code == 0xb3 || code == 0xc6 || code == 0xc8 || code == 0xc9)
        advance(interpreter, ((cursor_u8(&interpreter->code) & 0xf) + 1) * 8 + (code == 0xb3) * 4);
    else if (code == 0xc7)
        advance(interpreter, __builtin_popcount(cursor_u8(&interpreter->code) & 0xfU) * 4);
    else if ((code >= 0xb8 && code <= 0xc5) || (code >= 0xd0 && code <= 0xd7))
        advance(interpreter, ((code & 7) + 1) * 8 + (code < 0xc0) * 4);
    else
        interpreter->failed = true;
}

static void run(struct exidx_machine *interpreter, uint8_t code)
{
    struct cursor *operands = &interpreter->code;
    if (code < 0x80) {
        advance(interpreter, (((code & 0x3f) << 2) + 4) * (code & 0x40 ? -1 : 1));
    } else if (code < 0x90) {
        pop_registers(interpreter, ((code & 0xfU) << 8 | cursor_u8(operands)) << 4);
    } else if (code < 0xa0) {
        rebase(interpreter, code & 0xf);
    } else if (code < FINISH) {
        pop_registers(interpreter, ((2U << (code & 7)) - 1) << 4 | (code & 8 ? 1U << LR : 0));
    } else if (code == 0xb1) {
        pop_registers(interpreter, cursor_u8(operands) & 0xfU);
    } else if (code == 0xb2) {
        const uint64_t words = cursor_varint(operands);
        advance(interpreter, 0x204 + 4 * (int64_t)(words < LARGEST_FRAME ? words : LARGEST_FRAME));
    } else {
        run_coprocessor_pop(interpreter, code);
    }
}

static enum rule_kind interpret(const struct instructions *instructions, int32_t not_yet_reserved,
                                struct unwind_rule *rule)
{
    struct exidx_machine interpreter = {
        cursor_over(instructions->bytes, instructions->count, false), rule, SP, -not_yet_reserved};
    recipe_set(&rule->return_address, LR, 0, false);
    while (interpreter.code.left && !interpreter.failed) {
        const uint8_t code = cursor_u8(&interpreter.code);
        if (code == FINISH)
            break;
        run(&interpreter, code);
    }
    recipe_set(&rule->cfa, interpreter.base, (int32_t)interpreter.offset, false);
    return interpreter.failed || interpreter.code.overrun ? RULE_DEAD_END : RULE_STEP;
}

static void rule_for_pop(uint32_t mask, struct unwind_rule *rule)
{
    struct exidx_machine interpreter = {.rule = rule, .base = SP};
    pop_registers(&interpreter, mask);
    recipe_set(&rule->cfa, SP, (int32_t)interpreter.offset, false);
    rule->kind = interpreter.failed ? RULE_DEAD_END : RULE_STEP;
}

bool exidx_rule(const struct elf_file *file, struct elf_section index, uint64_t address,
                bool is_interrupted, struct unwind_rule *rule)
{
    const size_t count = count_up_to(index, address);
    const uint64_t offset = count ? (count - 1) * ENTRY_SIZE + 4 : 0;
    uint32_t first = count ? word_at(index, offset) : CANNOT_UNWIND;
    if (first == CANNOT_UNWIND)
        return false;
    struct cursor rest = {0};
    if (!(first & IS_COMPACT)) {
        rest = elf_file_bytes_at(file, relative_target(index.address + offset, first));
        first = cursor_u32(&rest);
    }
    struct arm_position position = {0};
    if (is_interrupted)
        position = arm_code_position(elf_file_bytes_at(file, address), address);
    struct instructions instructions = {.count = 0};
    rule->is_inexact = is_interrupted;
    if (position.has_no_frame || (is_interrupted && address == function_of(index, count - 1)))
        rule_for_entry(&arch_arm, rule);
    else if (position.about_to_pop)
        rule_for_pop(position.about_to_pop, rule);
    else if (gather(first, rest, &instructions))
        rule->kind = interpret(&instructions, position.about_to_reserve, rule);
    else
        rule->kind = RULE_DEAD_END;
    return true;
}

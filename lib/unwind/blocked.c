/*
 * /proc gives a blocked thread's stack pointer and program counter, and no other register. Most
 * rules need no more, and the frames that they step through restore the rest. This recovers the two
 * that a rule may need before then. Either is believed only if it leads to a true return address.
 */
#include <elf.h>

#include "lib/unwind/module.h"
#include "lib/unwind/walk.h"

#define PROLOGUE_BYTES 96
#define MOST_ALLOCATIONS 6
/* How far above the stack pointer an arm64 function's frame record is looked for. */
#define RECORD_REACH 256
#define ARM64_INSTRUCTION_BYTES 4

/* Whether a frame record there holds an address that follows a call, which it then locates. */
static bool holds_return(struct stack_walk *walk, uint64_t record, uint64_t *address,
                         struct unwind_place *place)
{
    struct frame_state frame = walk->frame;
    uint64_t stored;
    if (!frame_load(&frame, record + frame.arch->word_size, &stored))
        return false;
    *address = stored;
    for (unsigned attempt = 0; !walk->sample->locate(walk->sample->context, *address - 1, place);)
        if (!arch_strip_signature(frame.arch, stored, attempt++, address))
            return false;
    return place->module &&
           module_return_kind(place->module, ++place->file_offset, false) == RETURN_AFTER_CALL;
}

/* The size in `sub rsp, SIZE`, or in the `add rsp, -128` that is shorter; else 0. */
static uint64_t allocation_at(struct cursor code)
{
    const uint8_t *start = cursor_bytes(&code, 3);
    if (start && memcmp(start, "\x48\x81\xec", 3) == 0)
        return cursor_u32(&code);
    const bool is_short =
        start && (memcmp(start, "\x48\x83\xec", 3) == 0 ||
                  (memcmp(start, "\x48\x83\xc4", 3) == 0 && code.left && *code.next == 128));
    return is_short ? cursor_u8(&code) : 0;
}

/* On x86-64 the record lies above the pushed registers and what the prologue allocates. */
static void recover_from_prologue(struct stack_walk *walk, const struct unwind_rule *rule)
{
    struct frame_state *frame = &walk->frame;
    int64_t lowest = -rule->cfa.offset;
    for (uint8_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].base == BASE_CFA)
            lowest = MIN_OF(lowest, rule->saved[i].offset);
    const uint64_t bottom =
        frame->registers.values[frame->arch->sp] - (uint64_t)(lowest + rule->cfa.offset);
    /* Clang aligns the stack by pushing a register that it does not save. */
    uint64_t sizes[MOST_ALLOCATIONS] = {sizeof(uint64_t), 0};
    size_t count = 2;
    const struct cursor code = module_function_at(walk->place.module, walk->place.file_offset - 1);
    for (size_t i = 0; i < MIN_OF(code.left, PROLOGUE_BYTES) && count < COUNT_OF(sizes); i++) {
        const uint64_t size = allocation_at(cursor_at(code, i));
        sizes[count] = sizes[count - 1] + size;
        count += size != 0;
    }
    /* A smaller size could find what an earlier call left among the function's variables. */
    const size_t least = count > 2 ? 2 : 0;
    while (code.left && count-- > least) {
        uint64_t address;
        struct unwind_place place;
        if (holds_return(walk, bottom + sizes[count], &address, &place)) {
            set_register(&frame->registers, frame->arch->fp, bottom + sizes[count]);
            return;
        }
    }
}

/*
 * On arm64 a function that makes only a system call keeps its return address in a register. The
 * nearest frame record is then its caller's, and the call before the address in that record tells
 * which function the caller is.
 */
static void recover_from_record(struct stack_walk *walk, bool needs_link)
{
    struct frame_state *frame = &walk->frame;
    const uint64_t sp = frame->registers.values[frame->arch->sp];
    for (uint64_t record = sp; record < sp + RECORD_REACH; record += sizeof(uint64_t)) {
        uint64_t address, next;
        struct unwind_place place;
        if (!holds_return(walk, record, &address, &place) || !frame_load(frame, record, &next) ||
            next <= record || next - sp > frame->stack.left)
            continue;
        struct cursor code =
            module_code_at(place.module, place.file_offset - ARM64_INSTRUCTION_BYTES);
        const uint32_t call = cursor_u32(&code);
        if (needs_link && (call & 0xfc000000) != 0x94000000)
            return;
        set_register(&frame->registers, frame->arch->fp, record);
        if (needs_link)
            set_register(&frame->registers, frame->arch->link,
                         address + (uint64_t)((int64_t)(int32_t)(call << 6) >> 4));
        walk->is_at_found_record = needs_link;
        return;
    }
}

void walk_recover_registers(struct stack_walk *walk, const struct unwind_rule *rule)
{
    const struct arch *arch = walk->frame.arch;
    uint64_t value;
    const bool needs_fp =
        rule->cfa.base == arch->fp && !frame_register(&walk->frame, arch->fp, &value);
    const bool needs_link = rule->return_address.base == arch->link &&
                            !frame_register(&walk->frame, arch->link, &value);
    if (rule->kind != RULE_STEP || (!needs_fp && !needs_link))
        return;
    if (arch->elf_machine == EM_X86_64)
        recover_from_prologue(walk, rule);
    else if (arch->elf_machine == EM_AARCH64)
        recover_from_record(walk, needs_link);
}

/* Looks ahead, through straight-line code, for the first instruction that moves the stack. */
#include "lib/unwind/arm_code.h"

#define LOOK_AHEAD 8
#define LR_BIT (1U << 14)
#define PC_BIT (1U << 15)

enum effect {
    NO_EFFECT,
    ENDS_LOOK, /* A branch, or a use of the stack that tells nothing. */
    NO_FRAME,
    POPS,
    RESERVES,
};

struct instruction {
    enum effect effect;
    uint32_t operand;
};

static struct instruction push_of(uint32_t registers)
{
    return (struct instruction){registers & LR_BIT ? NO_FRAME : ENDS_LOOK};
}

static struct instruction pop_of(uint32_t registers)
{
    return (struct instruction){registers & (LR_BIT | PC_BIT) ? POPS : ENDS_LOOK, registers};
}

static struct instruction decode_arm(uint32_t word)
{
    if (word >> 16 == 0xe92d || word == 0xe52de004)
        return push_of(word >> 16 == 0xe92d ? word & 0xffff : LR_BIT);
    if (word >> 16 == 0xe8bd || word == 0xe49df004)
        return pop_of(word >> 16 == 0xe8bd ? word & 0xffff : PC_BIT);
    if (word == 0xe12fff1e) /* bx lr */
        return (struct instruction){NO_FRAME};
    if (word >> 8 == 0xe24dd0) /* sub sp, sp, #small */
        return (struct instruction){RESERVES, word & 0xff};
    const unsigned destination = word >> 12 & 0xf, base = word >> 16 & 0xf;
    const bool is_branch = (word >> 25 & 7) == 5;
    const bool is_plain = !is_branch && destination < 13 && (base != 13 || !(word & 1U << 21)) &&
                          (base != 13 || word & 1U << 24);
    return (struct instruction){is_plain ? NO_EFFECT : ENDS_LOOK};
}

static struct instruction decode_wide_thumb(uint32_t first, uint32_t second)
{
    if (first == 0xe92d || (first == 0xf84d && second == 0xed04))
        return push_of(first == 0xe92d ? second : LR_BIT);
    if (first == 0xe8bd || (first == 0xf85d && second == 0xfb04))
        return pop_of(first == 0xe8bd ? second : PC_BIT);
    const bool is_branch = (first & 0xf800) == 0xf000 && second & 0x8000;
    const bool may_move_sp = (first & 0xf) == 13 || (second >> 8 & 0xf) == 13;
    const bool may_jump = (first & 0xfff0) == 0xe8d0 || second >> 12 >= 14;
    return (struct instruction){is_branch || may_move_sp || may_jump ? ENDS_LOOK : NO_EFFECT};
}

static struct instruction decode_thumb(struct cursor *code)
{
    const uint32_t half = cursor_u16(code);
    if (half >= 0xe800)
        return decode_wide_thumb(half, cursor_u16(code));
    if ((half & 0xfe00) == 0xb400)
        return push_of(half & 0x100 ? LR_BIT : 0);
    if ((half & 0xfe00) == 0xbc00)
        return pop_of((half & 0xff) | (half & 0x100 ? PC_BIT : 0));
    if (half == 0x4770) /* bx lr */
        return (struct instruction){NO_FRAME};
    if ((half & 0xff80) == 0xb080) /* sub sp, #small */
        return (struct instruction){RESERVES, (half & 0x7f) * 4};
    /* Branches, conditional blocks, and writes to high registers such as sp. */
    const bool is_plain = half < 0xb000 && ((half & 0xfc00) != 0x4400 || (half & 0x4780) == 0x4600);
    return (struct instruction){is_plain ? NO_EFFECT : ENDS_LOOK};
}

/* A sample does not carry the processor's state, but nearly every Arm instruction says "always". */
static bool looks_like_arm(struct cursor code, uint64_t address)
{
    int unconditional = 0;
    for (int i = 0; i < LOOK_AHEAD; i++)
        unconditional += cursor_u32(&code) >> 28 == 0xe;
    return address % 4 == 0 && unconditional > LOOK_AHEAD / 2;
}

struct arm_position arm_code_position(struct cursor code, uint64_t address)
{
    code.big_endian = false;
    const bool is_arm = looks_like_arm(code, address);
    struct instruction found = {NO_EFFECT};
    for (int i = 0; i < LOOK_AHEAD && found.effect == NO_EFFECT && code.left; i++)
        found = is_arm ? decode_arm(cursor_u32(&code)) : decode_thumb(&code);
    return (struct arm_position){found.effect == NO_FRAME, found.effect == POPS ? found.operand : 0,
                                 found.effect == RESERVES ? (int32_t)found.operand : 0};
}

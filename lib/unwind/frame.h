/* The registers of one frame, and what can be worked out from them and the stack copy. */
#pragma once

#include "lib/base/memory.h"
#include "lib/unwind/rule.h"

struct register_set {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; /* A bit for each. */
};

struct frame_state {
    const struct arch *arch;
    struct register_set registers;
    /* It is the same in every frame, and 0 if unknown. It may be only the machine's usual one. */
    uint64_t vector_size;
    bool assumes_vector_size, rests_on_assumption;
    uint64_t cfa;
    struct cursor stack;
    uint64_t stack_address;
    uint64_t unreadable_address; /* Of the last load that failed. */
    size_t used_bytes;           /* Of the copy, up to the end of the highest load. */
};

static inline void set_register(struct register_set *registers, uint8_t number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static inline bool frame_register(const struct frame_state *frame, uint64_t number, uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(frame->registers.known >> number & 1))
        return false;
    *value = frame->registers.values[number];
    return true;
}

static inline uint64_t frame_wrap(const struct frame_state *frame, uint64_t value)
{
    return frame->arch->word_size == 4 ? (uint32_t)value : value;
}

/* That many bytes of the copy, which then count as used. It is an overrun if one is lacking. */
static inline struct cursor frame_take(struct frame_state *frame, uint64_t address, uint64_t size)
{
    struct cursor rest = cursor_at(frame->stack, address - frame->stack_address);
    const struct cursor taken = cursor_take(&rest, size);
    if (!taken.overrun)
        frame->used_bytes = MAX_OF(frame->used_bytes, frame->stack.left - rest.left);
    return taken;
}

static inline bool frame_load(struct frame_state *frame, uint64_t address, uint64_t *value)
{
    struct cursor word = frame_take(frame, address, frame->arch->word_size);
    *value = cursor_word(&word, frame->arch->word_size);
    if (word.overrun)
        frame->unreadable_address = address;
    return !word.overrun;
}

/* Runs a DWARF expression, for a bounded number of steps. */
bool frame_evaluate(struct frame_state *frame, const Dwarf_Op *operations, size_t count,
                    uint64_t *result);

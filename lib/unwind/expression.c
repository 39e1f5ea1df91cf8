/* The part of DWARF's stack machine that call frame information may use. */
#include <dwarf.h>

#include "lib/unwind/frame.h"

#define STACK_DEPTH 32
#define MOST_STEPS 256
#define BRANCH_SIZE 3

struct stack_machine {
    struct frame_state *frame;
    uint64_t stack[STACK_DEPTH];
    size_t depth;
    bool failed;
};

static void push(struct stack_machine *machine, uint64_t value)
{
    machine->failed |= machine->depth == STACK_DEPTH;
    if (!machine->failed)
        machine->stack[machine->depth++] = frame_wrap(machine->frame, value);
}

static uint64_t peek(struct stack_machine *machine, uint64_t below_top)
{
    machine->failed |= below_top >= machine->depth;
    return machine->failed ? 0 : machine->stack[machine->depth - 1 - below_top];
}

static uint64_t pop(struct stack_machine *machine)
{
    const uint64_t value = peek(machine, 0);
    machine->depth -= !machine->failed;
    return value;
}

static int64_t as_signed(const struct stack_machine *machine, uint64_t value)
{
    return machine->frame->arch->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct stack_machine *machine, uint64_t number, uint64_t offset)
{
    uint64_t value = 0;
    struct frame_state *frame = machine->frame;
    if (number && number == frame->arch->vector_size_register) {
        value = frame->vector_size;
        frame->rests_on_assumption = frame->assumes_vector_size;
        machine->failed |= !value;
    } else {
        machine->failed |= !frame_register(frame, number, &value);
    }
    push(machine, value + offset);
}

static uint64_t compare(struct stack_machine *machine, uint8_t atom, int64_t left, int64_t right)
{
    switch (atom) {
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return left < right;
    case DW_OP_le:
        return left <= right;
    case DW_OP_gt:
        return left > right;
    case DW_OP_ge:
        return left >= right;
    default:
        machine->failed = true;
        return 0;
    }
}

static uint64_t combine(struct stack_machine *machine, uint8_t atom)
{
    const uint64_t right = pop(machine);
    const uint64_t left = pop(machine);
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(as_signed(machine, left) >> (right < 64 ? right : 63));
    default:
        return compare(machine, atom, as_signed(machine, left), as_signed(machine, right));
    }
}

static void load(struct stack_machine *machine)
{
    uint64_t value;
    machine->failed |= !frame_load(machine->frame, pop(machine), &value);
    push(machine, value);
}

static void swap(struct stack_machine *machine)
{
    const uint64_t top = pop(machine);
    const uint64_t second = pop(machine);
    push(machine, top);
    push(machine, second);
}

static void run_other(struct stack_machine *machine, const Dwarf_Op *operation)
{
    switch (operation->atom) {
    case DW_OP_call_frame_cfa:
        push(machine, machine->frame->cfa);
        break;
    case DW_OP_bregx:
        push_register(machine, operation->number, operation->number2);
        break;
    case DW_OP_deref:
        load(machine);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + operation->number);
        break;
    case DW_OP_neg:
        push(machine, -pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(machine, peek(machine, operation->atom == DW_OP_over));
        break;
    case DW_OP_pick:
        push(machine, peek(machine, operation->number));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        swap(machine);
        break;
    case DW_OP_nop:
        break;
    default:
        push(machine, combine(machine, operation->atom));
    }
}

static void run(struct stack_machine *machine, const Dwarf_Op *operation)
{
    const uint8_t atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        push(machine, atom - DW_OP_lit0);
    else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        push_register(machine, atom - DW_OP_breg0, operation->number);
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        push(machine, operation->number);
    else
        run_other(machine, operation);
}

/* A branch counts bytes, and each operation knows where it began. Past the last is the end. */
static size_t branch_target(const Dwarf_Op *operations, size_t count, const Dwarf_Op *branch)
{
    const Dwarf_Word target = branch->offset + BRANCH_SIZE + (Dwarf_Word)(int16_t)branch->number;
    size_t index = 0;
    while (index < count && operations[index].offset != target)
        index++;
    return index;
}

bool frame_evaluate(struct frame_state *frame, const Dwarf_Op *operations, size_t count,
                    uint64_t *result)
{
    struct stack_machine machine = {.frame = frame, .failed = count > MOST_STEPS};
    for (size_t next = 0, steps = 0; next < count && !machine.failed; steps++) {
        const Dwarf_Op *operation = &operations[next++];
        if (operation->atom != DW_OP_skip && operation->atom != DW_OP_bra)
            run(&machine, operation);
        else if (operation->atom == DW_OP_skip || pop(&machine))
            next = branch_target(operations, count, operation);
        machine.failed |= steps > MOST_STEPS;
    }
    *result = pop(&machine);
    return !machine.failed;
}

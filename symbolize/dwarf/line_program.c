/* The line table's state machine. Rows are matched to the targets as they come, and not kept. */
#include <dwarf.h>

#include "symbolize/dwarf/lines.h"

struct row {
    uint64_t address;
    struct source_position position;
};

struct line_state {
    const struct line_table *table;
    const struct elf_file *file;
    target_list *targets;
    struct row row, previous;
    bool is_in_sequence;
    size_t next_target; /* The first at or after the previous row; the count in dropped code. */
};

static const struct row first_row = {.position = {.file = 1, .line = 1, .is_known = true}};

/* The previous row holds for every address up to this one. */
static void emit_row(struct line_state *state)
{
    const target_list *targets = state->targets;
    const uint64_t address = state->row.address;
    if (!state->is_in_sequence) {
        state->is_in_sequence = true;
        state->next_target =
            is_live_code(state->file, address) ? targets_from(targets, address) : targets->count;
    }
    for (; state->next_target < targets->count; state->next_target++) {
        struct unit_address *target = &targets->items[state->next_target];
        if (target->address >= address)
            break;
        if (!target->position.is_known)
            target->position = state->previous.position;
    }
    state->previous = state->row;
}

static int64_t read_signed(struct cursor *program)
{
    const size_t before = program->left;
    const uint64_t value = cursor_varint(program);
    const size_t bits = 7 * (before - program->left);
    const uint64_t sign = bits && bits < 64 ? UINT64_C(1) << (bits - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

static void run_extended(struct line_state *state, struct cursor *program)
{
    struct cursor operation = cursor_take(program, cursor_varint(program));
    const uint8_t opcode = cursor_u8(&operation);
    if (opcode == DW_LNE_end_sequence) {
        emit_row(state);
        state->row = first_row;
        state->is_in_sequence = false;
    } else if (opcode == DW_LNE_set_address) {
        state->row.address = cursor_word(&operation, operation.left == 4 ? 4 : 8);
        /* Addresses only rise within a sequence, unless the linker dropped or moved a part. */
        if (state->row.address < state->previous.address)
            state->is_in_sequence = false;
    }
}

static void run_standard(struct line_state *state, uint8_t opcode, struct cursor *program)
{
    const struct line_table *table = state->table;
    struct row *row = &state->row;
    switch (opcode) {
    case DW_LNS_copy:
        emit_row(state);
        break;
    case DW_LNS_advance_pc:
        row->address += cursor_varint(program) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->position.line += (uint32_t)read_signed(program);
        break;
    case DW_LNS_set_file:
        row->position.file = (uint32_t)cursor_varint(program);
        break;
    case DW_LNS_set_column:
        row->position.column = (uint32_t)cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += (255 - table->opcode_base) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(program);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
            cursor_varint(program);
        break;
    }
}

bool line_table_locate(const struct line_table *table, const struct elf_file *file,
                       target_list *targets)
{
    struct line_state state = {table, file, targets, first_row};
    struct cursor program = table->program;
    while (program.left) {
        const uint8_t opcode = cursor_u8(&program);
        if (opcode >= table->opcode_base) {
            const unsigned step = opcode - table->opcode_base;
            state.row.address += step / table->line_range * table->instruction_size;
            state.row.position.line += (uint32_t)table->line_base + step % table->line_range;
            emit_row(&state);
        } else if (opcode == 0) {
            run_extended(&state, &program);
        } else {
            run_standard(&state, opcode, &program);
        }
    }
    return !program.overrun;
}

/* The line table's state machine. Rows are matched to the targets as they come, and not kept. */
#include <dwarf.h>

#include "symbolize/dwarf/lines.h"

struct row {
    uint64_t address;
    struct source_position position;
};

struct machine {
    const struct line_table *table;
    const struct elf_file *file;
    target_list *targets;
    struct row row, previous;
    bool is_in_sequence;
    size_t next_target; /* The first at or after the previous row; the count in dropped code. */
};

static const struct row first_row = {.position = {.file = 1, .line = 1, .is_known = true}};

/* The previous row holds for every address up to this one. */
static void emit_row(struct machine *machine)
{
    const target_list *targets = machine->targets;
    const uint64_t address = machine->row.address;
    if (!machine->is_in_sequence) {
        machine->is_in_sequence = true;
        machine->next_target =
            is_live_code(machine->file, address) ? targets_from(targets, address) : targets->count;
    }
    for (; machine->next_target < targets->count; machine->next_target++) {
        struct target *target = &targets->items[machine->next_target];
        if (target->address >= address)
            break;
        if (!target->position.is_known)
            target->position = machine->previous.position;
    }
    machine->previous = machine->row;
}

static int64_t read_signed(struct cursor *program)
{
    const size_t before = program->left;
    const uint64_t value = cursor_varint(program);
    const size_t bits = 7 * (before - program->left);
    const uint64_t sign = bits && bits < 64 ? UINT64_C(1) << (bits - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

static void run_extended(struct machine *machine, struct cursor *program)
{
    struct cursor operation = cursor_take(program, cursor_varint(program));
    const uint8_t opcode = cursor_u8(&operation);
    if (opcode == DW_LNE_end_sequence) {
        emit_row(machine);
        machine->row = first_row;
        machine->is_in_sequence = false;
    } else if (opcode == DW_LNE_set_address) {
        machine->row.address = cursor_word(&operation, operation.left == 4 ? 4 : 8);
        /* Addresses only rise within a sequence, unless the linker dropped or moved a part. */
        if (machine->row.address < machine->previous.address)
            machine->is_in_sequence = false;
    }
}

static void run_standard(struct machine *machine, uint8_t opcode, struct cursor *program)
{
    const struct line_table *table = machine->table;
    struct row *row = &machine->row;
    switch (opcode) {
    case DW_LNS_copy:
        emit_row(machine);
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
    struct machine machine = {table, file, targets, first_row};
    struct cursor program = table->program;
    while (program.left) {
        const uint8_t opcode = cursor_u8(&program);
        if (opcode >= table->opcode_base) {
            const unsigned step = opcode - table->opcode_base;
            machine.row.address += step / table->line_range * table->instruction_size;
            machine.row.position.line += (uint32_t)table->line_base + step % table->line_range;
            emit_row(&machine);
        } else if (opcode == 0) {
            run_extended(&machine, &program);
        } else {
            run_standard(&machine, opcode, &program);
        }
    }
    return !program.overrun;
}

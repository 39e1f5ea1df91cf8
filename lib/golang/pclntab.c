#include "lib/golang/pclntab.h"

#include "lib/golang/layout.h"

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define NO_VALUE (-1)
#define MOST_DECODED_RUNS 16384

static bool key_of(const struct go_pclntab *tables, uint64_t address, uint64_t *key)
{
    vec_each (piece, &tables->text) {
        if (address >= piece->address && address - piece->address < piece->end_key - piece->key) {
            *key = piece->key + (address - piece->address);
            return true;
        }
    }
    return false;
}

/* `offset` is the address's distance from the function's entry. */
static bool find_function(const struct go_pclntab *tables, uint64_t address,
                          struct go_function *function, uint64_t *offset)
{
    uint64_t key;
    if (!key_of(tables, address, &key))
        return false;
    uint32_t low = 0, high = tables->function_count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (go_function_key(tables, middle) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || !go_function_read(tables, low - 1, function))
        return false;
    *offset = key - go_function_key(tables, low - 1);
    return *offset < function->size;
}

/* A table is a run of pairs: a change of value, in zigzag form, and how long the value holds. */
static inline bool next_run(const struct go_pclntab *tables, struct cursor *pairs,
                            struct go_value_run *run)
{
    const uint32_t change = (uint32_t)cursor_varint(pairs);
    const uint32_t length = (uint32_t)cursor_varint(pairs);
    if (!change && (run->end || !length))
        return false;
    run->value = (int32_t)((uint32_t)run->value + (change & 1 ? ~(change >> 1) : change >> 1));
    run->end += (uint64_t)length * tables->instruction_size;
    return true;
}

static int32_t value_at(const struct go_pclntab *tables, uint32_t table, uint64_t offset)
{
    struct cursor pairs = cursor_at(tables->value_tables, table);
    for (struct go_value_run run = {0, NO_VALUE}; table && next_run(tables, &pairs, &run);)
        if (offset < run.end)
            return run.value;
    return NO_VALUE;
}

/* The same, but a function's many addresses cost one pass over its table. */
static int32_t decoded_value_at(const struct go_pclntab *tables, struct go_decoded_table *decoded,
                                uint32_t table, uint64_t offset)
{
    if (decoded->table != table) {
        struct cursor pairs = cursor_at(tables->value_tables, table);
        decoded->table = table;
        decoded->runs.count = 0;
        for (struct go_value_run run = {0, NO_VALUE};
             table && decoded->runs.count < MOST_DECODED_RUNS && next_run(tables, &pairs, &run);)
            vec_push(&decoded->runs, run);
    }
    const size_t before = vec_count_up_to(&decoded->runs, end, offset);
    return before < decoded->runs.count  ? decoded->runs.items[before].value
           : before == MOST_DECODED_RUNS ? value_at(tables, table, offset)
                                         : NO_VALUE;
}

void go_memo_deinit(struct go_memo *memo)
{
    vec_free(&memo->files.runs);
    vec_free(&memo->lines.runs);
    vec_free(&memo->inlines.runs);
}

bool go_pclntab_frame(struct go_pclntab *tables, uint64_t address, struct go_frame *frame)
{
    struct go_function function;
    uint64_t offset;
    if (!find_function(tables, address, &function, &offset))
        return false;
    *frame = (struct go_frame){
        .name = function.name,
        .entry = address - offset,
        .sp_delta = value_at(tables, function.sp_table, offset),
        .is_top_frame = function.flags & FLAG_TOP_FRAME,
        .writes_sp = function.flags & FLAG_WRITES_SP,
    };
    return frame->sp_delta >= 0;
}

static const char *file_at(const struct go_pclntab *tables, struct go_memo *memo,
                           const struct go_function *function, uint64_t offset)
{
    const int32_t number = decoded_value_at(tables, &memo->files, function->file_table, offset);
    /* The oldest format keeps the number of files in the place of file 0. */
    if (number < (tables->format == GO_1_2 ? 1 : 0))
        return "";
    struct cursor entry =
        cursor_at(tables->unit_files, ((uint64_t)function->first_unit_file + number) * 4);
    struct cursor name = cursor_at(tables->file_names, cursor_u32(&entry));
    return entry.overrun ? "" : cursor_string(&name);
}

static uint32_t line_at(const struct go_pclntab *tables, struct go_memo *memo,
                        const struct go_function *function, uint64_t offset)
{
    const int32_t line = decoded_value_at(tables, &memo->lines, function->line_table, offset);
    return line < 0 ? 0 : (uint32_t)line;
}

size_t go_pclntab_positions(const struct go_pclntab *tables, struct go_memo *memo, uint64_t address,
                            struct go_position *positions, size_t capacity)
{
    struct go_function function;
    uint64_t offset;
    /* The index gives a function all up to the next; its line table tells where it really ends. */
    if (!find_function(tables, address, &function, &offset) ||
        decoded_value_at(tables, &memo->lines, function.line_table, offset) == NO_VALUE)
        return 0;
    for (size_t count = 0; count < capacity;) {
        struct go_position *position = &positions[count++];
        *position =
            (struct go_position){function.name, file_at(tables, memo, &function, offset),
                                 line_at(tables, memo, &function, offset), function.start_line};
        const int32_t index =
            decoded_value_at(tables, &memo->inlines, function.inline_table, offset);
        struct go_inlined_call call;
        if (index < 0 || count == capacity ||
            !go_inlined_call_read(tables, &function, (uint32_t)index, &call)) {
            /* Before Go 1.20 the nearest thing is the line of the first instruction. */
            if (tables->format < GO_1_20 &&
                decoded_value_at(tables, &memo->inlines, function.inline_table, 0) < 0)
                position->start_line = line_at(tables, memo, &function, 0);
            return count;
        }
        position->function = call.name;
        position->start_line = call.start_line;
        offset = call.call_offset;
    }
    return 0;
}

bool go_pclntab_has_inlines(const struct go_pclntab *tables)
{
    return tables->function_data.left > 0;
}

bool go_pclntab_is_complete(const struct go_pclntab *tables)
{
    return tables->format >= GO_1_20 && go_pclntab_has_inlines(tables);
}

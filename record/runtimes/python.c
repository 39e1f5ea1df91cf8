/* CPython 3.9 to 3.15. */
#include <stdio.h>

#include "lib/base/limits.h"
#include "record/host/proc.h"
#include "record/runtimes/python_lines.h"
#include "record/runtimes/runtime.h"

#define FIRST_SELF_DESCRIBING_MINOR 13
#define OFFSETS_COOKIE "xdebugpy"
#define LARGEST_OFFSET MIB
#define MOST_THREADS 16384
#define MOST_COPIES 1024
#define LONGEST_TEXT (4 * KIB)
#define LONGEST_LINE_TABLE MIB
#define LARGEST_THREAD_STACK (256 * MIB)
/* The first of a frame's owners that is the interpreter itself. */
#define SHIM_OWNER 3

enum python_field {
    MINOR,
    WORD_SIZE,
    IS_FREE_THREADED,
    FIRST_INTERPRETER,
    NEXT_INTERPRETER,
    FIRST_THREAD,
    NEXT_THREAD,
    THREAD_ID,
    THREAD_NATIVE_ID,
    THREAD_CALL,
    THREAD_FRAME,
    CALL_PREVIOUS,
    CALL_FRAME,
    FRAME_PREVIOUS,
    FRAME_CODE,
    FRAME_POSITION,
    FRAME_ENTRY,
    CODE_NAME,
    CODE_FILE,
    CODE_LINES,
    CODE_FIRST_LINE,
    CODE_INSTRUCTIONS,
    CODE_COPIES,
    OBJECT_TYPE,
    TEXT_LENGTH,
    TEXT_STATE,
    TEXT_BYTES,
    BYTES_DATA,
    /* Not in the table: how far PyCode_Type is from _PyRuntime. */
    CODE_TYPE_DISTANCE,
    PYTHON_FIELD_COUNT,
};
_Static_assert(PYTHON_FIELD_COUNT <= INTERPRETER_FIELDS, "they are kept in the interpreter");

/* Each holds one more than its value, so that a field that is left out reads as NO_FIELD. */
#define FIELD(name, value) [name] = (value) + 1
static const struct python_row {
    uint32_t fields[PYTHON_FIELD_COUNT];
} rows[] = {
#include "record/runtimes/python_layouts.inc"
};

static bool exports(struct elf_file *file, const char *name)
{
    struct elf_symbol symbol;
    return elf_exported_symbol(file, name, &symbol);
}

/* Py_Version is new in 3.11, and each of the others in its release. */
static uint32_t minor_of(struct elf_file *file)
{
    struct elf_symbol symbol;
    if (!elf_exported_symbol(file, "Py_Version", &symbol))
        return exports(file, "Py_NewRef") ? 10 : exports(file, "PyFrame_GetCode") ? 9 : 0;
    struct cursor version = elf_file_bytes_at(file, symbol.start);
    return cursor_u32(&version) >> 16 & 0xff;
}

/* _PyRuntime starts with the list, already filled in in the file. */
static bool read_own_offsets(struct cursor list, uint32_t *fields)
{
    if (list.left < strlen(OFFSETS_COOKIE) ||
        memcmp(list.next, OFFSETS_COOKIE, strlen(OFFSETS_COOKIE)) != 0)
        return false;
    for (enum python_field field = IS_FREE_THREADED; field < PYTHON_FIELD_COUNT; field++) {
        if (fields[field] == NO_FIELD)
            continue;
        struct cursor entry = cursor_at(list, fields[field]);
        const uint64_t offset = cursor_u64(&entry);
        if (entry.overrun || offset > LARGEST_OFFSET)
            return false;
        fields[field] = (uint32_t)offset;
    }
    return true;
}

static bool choose_fields(struct elf_file *file, uint32_t minor, struct interpreter *found)
{
    const uint32_t word_size = elf_file_word_size(file);
    for (const struct python_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (row->fields[MINOR] != minor + 1 ||
            (row->fields[WORD_SIZE] && row->fields[WORD_SIZE] != word_size + 1))
            continue;
        for (size_t i = 0; i < PYTHON_FIELD_COUNT; i++)
            found->fields[i] = row->fields[i] - 1;
        found->fields[WORD_SIZE] = word_size;
        return minor < FIRST_SELF_DESCRIBING_MINOR ||
               read_own_offsets(elf_file_bytes_at(file, found->walk.root), found->fields);
    }
    return false;
}

/* How much of an object holds its fields from `first` to `last`. */
static uint32_t reach_of(const uint32_t *fields, enum python_field first, enum python_field last)
{
    uint32_t offset = 0;
    for (enum python_field field = first; field <= last; field++)
        if (fields[field] != NO_FIELD)
            offset = MAX_OF(offset, fields[field]);
    return offset + (uint32_t)sizeof(uint64_t);
}

static struct script_layout layout_of(const uint32_t *fields)
{
    const uint32_t minor = fields[MINOR];
    const uint64_t word_mask = fields[WORD_SIZE] == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
    return (struct script_layout){
        .word_mask = word_mask,
        .code_mask = ~UINT64_C(3), /* A reference has tags there from 3.14. */
        .position_mask = minor <= 10 ? UINT32_MAX : word_mask,
        .first_interpreter = fields[FIRST_INTERPRETER],
        .next_interpreter = fields[NEXT_INTERPRETER],
        .first_thread = fields[FIRST_THREAD],
        .next_thread = fields[NEXT_THREAD],
        .thread_id = fields[THREAD_ID],
        .thread_call = fields[THREAD_CALL],
        .call_previous = fields[CALL_PREVIOUS],
        .thread_frame = fields[THREAD_FRAME],
        .call_frame = fields[CALL_FRAME],
        .frame_previous = fields[FRAME_PREVIOUS],
        .frame_code = fields[FRAME_CODE],
        .frame_position = fields[FRAME_POSITION],
        .frame_entry = fields[FRAME_ENTRY],
        .least_entry = minor >= 12 ? SHIM_OWNER : minor == 11,
        .entry_is_shim = minor >= 12,
        .code_name = fields[CODE_NAME],
        .code_file = fields[CODE_FILE],
        .code_lines = fields[CODE_LINES],
        .code_first_line = fields[CODE_FIRST_LINE],
        .text_length = fields[TEXT_LENGTH],
        .text_bytes = fields[TEXT_BYTES],
        /* Without the lock, the two bits that say whether it is interned become a byte. */
        .state_shift = minor >= 14 && fields[IS_FREE_THREADED] ? 8 : 2,
        .unicode_gap = fields[WORD_SIZE] * (minor <= 11 ? 3 : 2),
        .bytes_gap = fields[BYTES_DATA] - fields[TEXT_LENGTH],
        .frame_bytes = reach_of(fields, FRAME_PREVIOUS, FRAME_ENTRY),
        .code_bytes = reach_of(fields, CODE_NAME, CODE_FIRST_LINE),
    };
}

static bool recognize(struct elf_file *file, struct interpreter *found)
{
    struct elf_symbol root = {0}, code_type = {0};
    if (!elf_exported_symbol(file, "_PyEval_EvalFrameDefault", &found->loop))
        return false;
    const uint32_t minor = minor_of(file);
    const bool has_symbols = elf_exported_symbol(file, "_PyRuntime", &root) &&
                             elf_exported_symbol(file, "PyCode_Type", &code_type);
    found->walk.root = root.start;
    if (minor && minor < FIRST_SELF_DESCRIBING_MINOR && exports(file, "_Py_ForgetReference"))
        (void)snprintf(found->refusal, sizeof found->refusal,
                       "it is built to trace references, which moves its fields");
    else if (!has_symbols || elf_file_bytes(file).big_endian || !choose_fields(file, minor, found))
        (void)snprintf(found->refusal, sizeof found->refusal,
                       "it is not one of the versions from 3.9 to 3.%u",
                       rows[COUNT_OF(rows) - 1].fields[MINOR] - 1);
    found->fields[CODE_TYPE_DISTANCE] = (uint32_t)(code_type.start - root.start);
    const struct script_layout layout = found->walk.layout = layout_of(found->fields);
    if (MAX_OF(layout.frame_bytes, layout.code_bytes) >= SCRIPT_OBJECT_BYTES && !*found->refusal)
        (void)snprintf(found->refusal, sizeof found->refusal, "its objects are unusually large");
    return true;
}

static uint64_t field_of(const struct interpreter *python, uint32_t pid, uint64_t object,
                         enum python_field field)
{
    return script_word(pid, &python->walk.layout, object + python->fields[field]);
}

/*
 * Before 3.11 a state has only its pthread_t. glibc and musl put that just above a thread's stack,
 * and the first thread, whose stack is above all others, has the oldest state.
 */
static bool is_above_stack(uint64_t id, uint64_t sp, const struct script_thread *best)
{
    return id > sp && id - sp < LARGEST_THREAD_STACK && (!best->state || id < best->id);
}

static bool find_thread(const struct interpreter *python, uint32_t pid, uint32_t tid, uint64_t sp,
                        struct script_thread *thread)
{
    const bool has_native_ids = python->fields[THREAD_NATIVE_ID] != NO_FIELD;
    struct proc_status status;
    if (!proc_status_of(tid, &status))
        return false;
    struct script_thread oldest = {0};
    size_t count = 0;
    *thread = oldest;
    for (uint64_t interpreter = field_of(python, pid, python->walk.root, FIRST_INTERPRETER);
         interpreter && count++ < MOST_THREADS;
         interpreter = field_of(python, pid, interpreter, NEXT_INTERPRETER)) {
        for (uint64_t state = field_of(python, pid, interpreter, FIRST_THREAD);
             state && count++ < MOST_THREADS; state = field_of(python, pid, state, NEXT_THREAD)) {
            oldest = (struct script_thread){state, field_of(python, pid, state, THREAD_ID)};
            /* A new thread's state starts with its maker's IDs, so the older of two is the true
             * one. */
            if (has_native_ids ? field_of(python, pid, state, THREAD_NATIVE_ID) == status.inner_tid
                               : is_above_stack(oldest.id, sp, thread) || oldest.id == thread->id)
                *thread = oldest;
        }
    }
    /* After a fork, the state may also keep its parent's native ID. */
    if (!thread->state && tid == pid)
        *thread = oldest;
    return thread->state && thread->id;
}

static char *read_text(const struct interpreter *python, uint32_t pid, uint64_t text)
{
    const struct script_layout *layout = &python->walk.layout;
    const uint64_t state = field_of(python, pid, text, TEXT_STATE) >> layout->state_shift;
    const uint64_t length = field_of(python, pid, text, TEXT_LENGTH);
    const unsigned unit = state & PYTHON_TEXT_UNIT;
    const bool is_compact = state & PYTHON_TEXT_IS_COMPACT, is_ascii = state & PYTHON_TEXT_IS_ASCII;
    if (!is_compact || length > LONGEST_TEXT || (unit != 1 && unit != 2 && unit != 4))
        return NULL;
    const uint32_t header = layout->text_bytes + (is_ascii ? 0 : layout->unicode_gap);
    AUTO_FREE uint8_t *bytes = xcalloc((size_t)length + 1, unit);
    if (!target_read(pid, text + header, bytes, (size_t)length * unit))
        return NULL;
    byte_buffer utf8 = {0};
    for (struct cursor units = cursor_over(bytes, (size_t)length * unit, false); units.left;)
        text_append_utf8(&utf8, unit == 1   ? cursor_u8(&units)
                                : unit == 2 ? cursor_u16(&units)
                                            : cursor_u32(&units));
    return buffer_take_text(&utf8);
}

static bool read_code(const struct interpreter *python, uint32_t pid,
                      const struct script_frame *frame, struct script_code *code)
{
    const uint64_t address = frame->code;
    const uint64_t code_type =
        python->walk.root + (uint64_t)(int32_t)python->fields[CODE_TYPE_DISTANCE];
    const uint64_t lines = field_of(python, pid, address, CODE_LINES);
    const uint64_t size = field_of(python, pid, lines, TEXT_LENGTH);
    /* A program that uses the type may have a copy of it, which shares its name. */
    const uint64_t type = field_of(python, pid, address, OBJECT_TYPE);
    const uint64_t type_name = python->fields[TEXT_LENGTH] + python->fields[WORD_SIZE];
    if (type != code_type && script_word(pid, &python->walk.layout, type + type_name) !=
                                 script_word(pid, &python->walk.layout, code_type + type_name))
        return false;
    code->name = read_text(python, pid, field_of(python, pid, address, CODE_NAME));
    code->file = read_text(python, pid, field_of(python, pid, address, CODE_FILE));
    code->first_line = (uint32_t)field_of(python, pid, address, CODE_FIRST_LINE);
    vec_reserve(&code->lines, (size_t)MIN_OF(size, LONGEST_LINE_TABLE) + 1);
    code->lines.count = (size_t)MIN_OF(size, LONGEST_LINE_TABLE);
    return code->name && *code->name && code->file &&
           target_read(pid, lines + python->fields[BYTES_DATA], code->lines.items,
                       code->lines.count);
}

/* Without the lock, each thread runs a copy of its own, from an array that starts with its size. */
static uint64_t instructions_holding(const struct interpreter *python, uint32_t pid,
                                     const struct script_frame *frame)
{
    const uint32_t *fields = python->fields;
    uint64_t start = frame->code + fields[CODE_INSTRUCTIONS];
    if (fields[CODE_COPIES] == NO_FIELD || !fields[IS_FREE_THREADED])
        return start;
    const uint64_t array = field_of(python, pid, frame->code, CODE_COPIES);
    const uint64_t count = MIN_OF(script_word(pid, &python->walk.layout, array), MOST_COPIES);
    for (uint64_t i = 1; i <= count; i++) {
        const uint64_t copy = script_word(pid, &python->walk.layout, array + i * fields[WORD_SIZE]);
        start = frame->position - copy < frame->position - start ? copy : start;
    }
    return start;
}

static uint32_t line_at(const struct interpreter *python, uint32_t pid,
                        const struct script_code *code, const struct script_frame *frame)
{
    const uint32_t minor = python->fields[MINOR];
    const int64_t offset =
        minor <= 10 ? (int64_t)(int32_t)frame->position * (minor == 10 ? 2 : 1)
                    : (int64_t)(frame->position - instructions_holding(python, pid, frame));
    /* It is one instruction short of the first until it starts. */
    if (offset < 0)
        return offset >= -2 ? code->first_line : 0;
    return python_line_at(minor, cursor_over(code->lines.items, code->lines.count, false),
                          code->first_line, (uint64_t)offset);
}

const struct runtime runtime_python = {"python",    "[python]", recognize,
                                       find_thread, read_code,  line_at};

/* PHP, built without thread safety. */
#include <stdio.h>

#include "lib/base/limits.h"
#include "record/runtimes/fields.h"

#define MOST_INSTRUCTIONS (256 * KIB)
#define USER_FUNCTION 2
#define EVAL_CODE 4

enum php_field {
    API,
    FRAME,
    FRAME_PREVIOUS,
    FRAME_CODE,
    FRAME_POSITION,
    FRAME_FLAGS,
    CODE_NAME,
    CODE_CLASS,
    CODE_FILE,
    CODE_FIRST_LINE,
    CODE_INSTRUCTIONS,
    CODE_COUNT,
    CLASS_NAME,
    INSTRUCTION_SIZE,
    INSTRUCTION_LINE,
    TEXT_HASH,
    TEXT_BYTES,
};

static const struct field_row rows[] = {
#include "record/runtimes/php_layouts.inc"
    /* Neither Debian nor conda-forge has PHP 8.3, so this row is worked out from its source. */
    /* clang-format off */
    {{[API] = 20230831, [FRAME] = 488, [FRAME_PREVIOUS] = 48, [FRAME_CODE] = 24,
      [FRAME_POSITION] = 0, [FRAME_FLAGS] = 40, [CODE_NAME] = 8, [CODE_CLASS] = 16,
      [CODE_FILE] = 144, [CODE_FIRST_LINE] = 152, [CODE_INSTRUCTIONS] = 80, [CODE_COUNT] = 76,
      [CLASS_NAME] = 8, [INSTRUCTION_SIZE] = 32, [INSTRUCTION_LINE] = 24, [TEXT_HASH] = 8,
      [TEXT_BYTES] = 24}},
    /* clang-format on */
};

/* The text that PHP compares with an extension's. That of a debug build is longer. */
static bool is_build(struct elf_file *file, uint32_t api)
{
    char id[32];
    struct elf_section data;
    const int length = snprintf(id, sizeof id, "API%u,NTS", api);
    return elf_file_section(file, ".rodata", &data) &&
           memmem(data.bytes.next, data.bytes.left, id, (size_t)length + 1);
}

/* Names in compiled code are interned, so each has the hash of its text. */
static void describe_walk(const uint32_t *at, struct script_process *walk)
{
    const struct mark_step steps[SCRIPT_MARK_STEPS] = {
        {MARK_CODE, at[CODE_INSTRUCTIONS], 8, MARK_SPARE},
        {MARK_CODE, at[CODE_FIRST_LINE], 8, MARK_SPARE},
        {MARK_CODE, at[CODE_COUNT], 4, MARK_SPARE},
        {MARK_CODE, at[CODE_NAME], 8, MARK_OBJECT},
        {MARK_OBJECT, at[TEXT_HASH], 8, MARK_SPARE},
        {MARK_CODE, at[CODE_FILE], 8, MARK_OBJECT},
        {MARK_OBJECT, at[TEXT_HASH], 8, MARK_SPARE},
        {MARK_CODE, at[CODE_CLASS], 8, MARK_OBJECT},
        {MARK_OBJECT, at[CLASS_NAME], 8, MARK_OBJECT},
        {MARK_OBJECT, at[TEXT_HASH], 8, MARK_SPARE},
    };
    memcpy(walk->steps, steps, sizeof steps);
    walk->kind = SCRIPT_PHP;
    walk->php = (struct php_walk){at[FRAME], at[FRAME_PREVIOUS], at[FRAME_CODE], at[FRAME_POSITION],
                                  at[FRAME_FLAGS]};
}

static bool recognize(struct elf_file *file, struct interpreter *found)
{
    struct elf_symbol root = {0};
    if (!elf_exported_symbol(file, "zend_execute", &found->loop_caller) ||
        !elf_exported_symbol(file, "execute_ex", &found->loop))
        return false;
    for (const struct field_row *row = rows; row < rows + COUNT_OF(rows) && !found->fields[API];
         row++)
        if (is_build(file, row->fields[API]))
            memcpy(found->fields, row->fields, sizeof found->fields);
    if (!elf_exported_symbol(file, "executor_globals", &root))
        fields_refuse(found, "it is a thread-safe build of PHP");
    else if (!found->fields[API] || !fields_suit(file))
        fields_refuse(found, "this version or build of PHP is not known");
    found->walk.root = root.start;
    describe_walk(found->fields, &found->walk);
    return true;
}

/* The name of an anonymous class goes on after a NUL, and PHP too shows only what is before it. */
static char *read_text(const uint32_t *at, uint32_t pid, uint64_t field)
{
    return target_c_text(pid, target_word(pid, field) + at[TEXT_BYTES]);
}

static char *read_name(const uint32_t *at, uint32_t pid, uint64_t function)
{
    if (!target_word(pid, function + at[CODE_NAME]))
        return xstrdup("{main}");
    const uint64_t class = target_word(pid, function + at[CODE_CLASS]);
    AUTO_FREE char *name = read_text(at, pid, function + at[CODE_NAME]);
    if (!class || !name)
        return TAKE(name);
    AUTO_FREE char *class_name = read_text(at, pid, class + at[CLASS_NAME]);
    return class_name ? xasprintf("%s::%s", class_name, name) : NULL;
}

/* `lines` gets the address of the instructions, and then the line of each. */
static bool read_lines(const uint32_t *at, uint32_t pid, uint64_t function, byte_buffer *lines)
{
    const uint64_t start = target_word(pid, function + at[CODE_INSTRUCTIONS]);
    const uint32_t all = (uint32_t)target_word(pid, function + at[CODE_COUNT]);
    const size_t count = MIN_OF(all, MOST_INSTRUCTIONS);
    AUTO_FREE uint8_t *instructions = xcalloc(count + 1, at[INSTRUCTION_SIZE]);
    if (!target_read(pid, start, instructions, count * at[INSTRUCTION_SIZE]))
        return false;
    buffer_append(lines, &start, sizeof start);
    for (size_t i = 0; i < count; i++)
        buffer_append(lines, instructions + i * at[INSTRUCTION_SIZE] + at[INSTRUCTION_LINE],
                      sizeof(uint32_t));
    return true;
}

static bool read_code(const struct interpreter *php, uint32_t pid, const struct script_frame *frame,
                      struct script_code *code)
{
    const uint32_t *at = php->fields;
    const uint8_t type = (uint8_t)target_word(pid, frame->code);
    if (type != USER_FUNCTION && type != EVAL_CODE)
        return false;
    code->name = read_name(at, pid, frame->code);
    code->file = read_text(at, pid, frame->code + at[CODE_FILE]);
    code->first_line = (uint32_t)target_word(pid, frame->code + at[CODE_FIRST_LINE]);
    return code->name && *code->name && code->file &&
           read_lines(at, pid, frame->code, &code->lines);
}

static uint32_t line_at(const struct interpreter *php, uint32_t pid, const struct script_code *code,
                        const struct script_frame *frame)
{
    (void)pid;
    struct cursor lines = cursor_over(code->lines.items, code->lines.count, false);
    const uint64_t index = (frame->position - cursor_u64(&lines)) / php->fields[INSTRUCTION_SIZE];
    struct cursor line = cursor_at(lines, index * sizeof(uint32_t));
    return cursor_u32(&line);
}

const struct runtime runtime_php = {.name = "php",
                                    .mapping = "[php]",
                                    .recognize = recognize,
                                    .read_code = read_code,
                                    .line_at = line_at};

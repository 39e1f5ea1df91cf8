/* Perl, built for threads. Each statement counts as code of its own, since it has the file. */
#include "record/runtimes/fields.h"

enum perl_field {
    VERSION,
    INTERPRETER_SIZE,
    JUMP_BUFFER,
    STATEMENT,
    STACK,
    STACK_CONTEXTS,
    STACK_LAST,
    STACK_PREVIOUS,
    CONTEXT_SIZE,
    CONTEXT_CALLER,
    CONTEXT_SUB,
    CONTEXT_RETURN,
    BLOCK_FLAGS,
    STATEMENT_LINE,
    STATEMENT_FILE,
    VALUE_FLAGS,
    SUB_TYPE,
    SUB_GLOB,
    SUB_PACKAGE,
    SUB_FLAGS,
    NAMED_FLAG,
    GLOB_NAME,
    GLOB_PACKAGE,
    PACKAGE_NAME,
    PACKAGE_NAME_COUNT,
    KEY_BYTES,
};

static const struct field_row rows[] = {
#include "record/runtimes/perl_layouts.inc"
};

/* A value starts with the address of its body, and a key with the hash and length of its text. */
static void describe_walk(const uint32_t *at, struct script_process *walk)
{
    const struct mark_step steps[SCRIPT_MARK_STEPS] = {
        {MARK_POSITION, at[STATEMENT_LINE], 4, MARK_SPARE},
        {MARK_POSITION, at[STATEMENT_FILE], 8, MARK_OBJECT},
        {MARK_OBJECT, 0, 8, MARK_SPARE},
        {MARK_OBJECT, 8, 8, MARK_SPARE},
        {MARK_CODE, 0, 8, MARK_OBJECT},
        {MARK_OBJECT, at[SUB_GLOB], 8, MARK_OBJECT},
        {MARK_OBJECT, 0, 8, MARK_OBJECT},
        {MARK_OBJECT, at[GLOB_PACKAGE], 8, MARK_SPARE},
        {MARK_OBJECT, at[GLOB_NAME], 8, MARK_OBJECT},
        {MARK_OBJECT, 0, 8, MARK_SPARE},
    };
    memcpy(walk->steps, steps, sizeof steps);
    walk->kind = SCRIPT_PERL;
    walk->perl = (struct perl_walk){at[JUMP_BUFFER],    at[STATEMENT],      at[STACK],
                                    at[STACK_CONTEXTS], at[STACK_LAST],     at[STACK_PREVIOUS],
                                    at[CONTEXT_SIZE],   at[CONTEXT_CALLER], at[CONTEXT_SUB],
                                    at[CONTEXT_RETURN], at[BLOCK_FLAGS]};
}

static struct cursor constant(struct elf_file *file, const char *name)
{
    struct elf_symbol symbol;
    return elf_exported_symbol(file, name, &symbol) ? elf_file_bytes_at(file, symbol.start)
                                                    : (struct cursor){0};
}

static bool recognize(struct elf_file *file, struct interpreter *found)
{
    struct elf_symbol root = {0};
    if (!elf_exported_symbol(file, "Perl_runops_standard", &found->loop))
        return false;
    struct cursor versions = constant(file, "PL_version"), sizes = constant(file, "PL_interp_size");
    const uint32_t version = cursor_u8(&versions), size = cursor_u16(&sizes);
    /* The options that move fields also change the interpreter's size. */
    for (const struct field_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->fields[VERSION] == version && row->fields[INTERPRETER_SIZE] == size)
            memcpy(found->fields, row->fields, sizeof found->fields);
    if (!found->fields[VERSION] || !fields_suit(file) ||
        !elf_exported_symbol(file, "PL_curinterp", &root))
        fields_refuse(found, "this version or build of Perl is not known");
    found->walk.root = root.start;
    describe_walk(found->fields, &found->walk);
    return true;
}

static char *read_key(const uint32_t *at, uint32_t pid, uint64_t key)
{
    return target_text(pid, key + at[KEY_BYTES], target_word(pid, key) >> 32);
}

/* A package that has had several names has an array of them. */
static char *read_package(const uint32_t *at, uint32_t pid, uint64_t package)
{
    const uint64_t body = target_word(pid, package);
    const uint64_t name = target_word(pid, body + at[PACKAGE_NAME]);
    const bool has_several = (uint32_t)target_word(pid, body + at[PACKAGE_NAME_COUNT]);
    return read_key(at, pid, has_several ? target_word(pid, name) : name);
}

static char *read_name(const uint32_t *at, uint32_t pid, uint64_t sub)
{
    if (sub == PERL_NO_SUB)
        return xstrdup("(top level)");
    if ((uint8_t)target_word(pid, sub + at[VALUE_FLAGS]) != at[SUB_TYPE])
        return NULL;
    const uint64_t body = target_word(pid, sub);
    uint64_t key = target_word(pid, body + at[SUB_GLOB]);
    uint64_t package = target_word(pid, body + at[SUB_PACKAGE]);
    if (!(target_word(pid, body + at[SUB_FLAGS]) & at[NAMED_FLAG])) {
        const uint64_t glob = target_word(pid, key);
        key = target_word(pid, glob + at[GLOB_NAME]);
        package = target_word(pid, glob + at[GLOB_PACKAGE]);
    }
    AUTO_FREE char *name = read_key(at, pid, key);
    AUTO_FREE char *package_name = read_package(at, pid, package);
    return name && package_name ? xasprintf("%s::%s", package_name, name) : TAKE(name);
}

static bool read_code(const struct interpreter *perl, uint32_t pid,
                      const struct script_frame *frame, struct script_code *code)
{
    const uint32_t *at = perl->fields;
    const uint32_t line = (uint32_t)target_word(pid, frame->position + at[STATEMENT_LINE]);
    buffer_append(&code->lines, &line, sizeof line);
    code->name = read_name(at, pid, frame->code);
    code->file = target_c_text(pid, target_word(pid, frame->position + at[STATEMENT_FILE]));
    return code->name && *code->name && code->file;
}

static uint32_t line_at(const struct interpreter *perl, uint32_t pid,
                        const struct script_code *code, const struct script_frame *frame)
{
    (void)perl, (void)pid, (void)frame;
    struct cursor line = cursor_over(code->lines.items, code->lines.count, false);
    return cursor_u32(&line);
}

const struct runtime runtime_perl = {.name = "perl",
                                     .mapping = "[perl]",
                                     .recognize = recognize,
                                     .read_code = read_code,
                                     .line_at = line_at};

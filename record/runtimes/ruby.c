/* CRuby. */
#include "lib/base/limits.h"
#include "record/runtimes/fields.h"
#include "record/runtimes/ruby_symbols.h"

#define MOST_CODE_WORDS (256 * KIB)
#define TYPE_MASK 0x1f
#define TYPE_STRING 5
#define TYPE_ARRAY 7
#define TYPE_INTERNAL 0x1a
/* A string with this flag keeps its bytes elsewhere, and an array with it holds its items. */
#define STORAGE_FLAG (1 << 13)
/* Where an object's own three words start. */
#define OBJECT_BODY 16

enum ruby_field {
    VERSION,
    MACHINE,
    MAIN_RACTOR,
    RUNNING,
    THREADS,
    THREAD_CONTEXT,
    NATIVE_TOP,
    NATIVE_SIZE,
    STACK,
    STACK_WORDS,
    FRAME,
    FRAME_SIZE,
    FRAME_LOCALS,
    FRAME_CODE,
    FRAME_POSITION,
    CODE_BODY,
    BODY_WORDS,
    BODY_INSTRUCTIONS,
    BODY_PATH,
    BODY_LABEL,
    BODY_FIRST_LINE,
    BODY_ENTRIES,
    BODY_ENTRY_COUNT,
    BODY_RANKS,
    ENTRY_SIZE,
    TEXT_LENGTH,
    TEXT_POINTER,
    TEXT_BYTES,
    ARRAY_POINTER,
};

static const struct field_row rows[] = {
#include "record/runtimes/ruby_layouts.inc"
};

static void describe_walk(const uint32_t *at, struct script_process *walk)
{
    const struct mark_step steps[SCRIPT_MARK_STEPS] = {
        {MARK_CODE, at[CODE_BODY], 8, MARK_CODE},
        {MARK_CODE, at[BODY_INSTRUCTIONS], 8, MARK_SPARE},
        {MARK_CODE, at[BODY_FIRST_LINE], 4, MARK_SPARE},
        {MARK_CODE, at[BODY_LABEL], 8, MARK_OBJECT},
        {MARK_OBJECT, OBJECT_BODY, 8, MARK_SPARE},
        {MARK_OBJECT, OBJECT_BODY + 8, 8, MARK_SPARE},
        {MARK_OBJECT, OBJECT_BODY + 16, 8, MARK_SPARE},
        {MARK_CODE, at[BODY_PATH], 8, MARK_OBJECT},
        {MARK_OBJECT, OBJECT_BODY, 8, MARK_SPARE},
        {MARK_OBJECT, OBJECT_BODY + 8, 8, MARK_SPARE},
    };
    memcpy(walk->steps, steps, sizeof steps);
    walk->kind = SCRIPT_RUBY;
    walk->ruby =
        (struct ruby_walk){at[MAIN_RACTOR],  at[RUNNING],     at[NATIVE_TOP],    at[NATIVE_SIZE],
                           at[STACK],        at[STACK_WORDS], at[FRAME],         at[FRAME_SIZE],
                           at[FRAME_LOCALS], at[FRAME_CODE],  at[FRAME_POSITION]};
}

static bool recognize(struct elf_file *file, struct interpreter *found)
{
    struct elf_symbol symbol, other;
    uint64_t root = 0;
    if (!elf_exported_symbol(file, "ruby_api_version", &symbol) ||
        !elf_exported_symbol(file, "ruby_init", &other))
        return false;
    struct cursor numbers = elf_file_bytes_at(file, symbol.start);
    const uint32_t major = cursor_u32(&numbers), version = major * 100 + cursor_u32(&numbers);
    for (const struct field_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->fields[VERSION] == version &&
            row->fields[MACHINE] == elf_file_header(file)->e_machine)
            memcpy(found->fields, row->fields, sizeof found->fields);
    if (!found->fields[VERSION] || !fields_suit(file))
        fields_refuse(found, "this version of Ruby is not known, on this processor");
    else if (!ruby_find_symbols(file, &root, &found->loop))
        fields_refuse(found, "this build of Ruby needs its symbol table, which was stripped");
    found->walk.root = root;
    describe_walk(found->fields, &found->walk);
    return true;
}

/* A thread starts with its links in a ring. Its state is where it keeps its current context. */
static bool find_thread(const struct interpreter *ruby, uint32_t pid, uint32_t tid, uint64_t sp,
                        struct script_thread *found)
{
    (void)tid;
    const uint32_t *at = ruby->fields;
    const uint64_t head =
        target_word(pid, target_word(pid, ruby->walk.root) + at[MAIN_RACTOR]) + at[THREADS];
    uint64_t thread = target_word(pid, head);
    for (size_t i = 0; i < SCRIPT_THREADS && thread && thread != head; i++) {
        const uint64_t context = target_word(pid, thread + at[THREAD_CONTEXT]);
        if (target_word(pid, context + at[NATIVE_TOP]) - sp <
            target_word(pid, context + at[NATIVE_SIZE])) {
            *found = (struct script_thread){thread + at[THREAD_CONTEXT], ruby->walk.root};
            return true;
        }
        thread = target_word(pid, thread);
    }
    return false;
}

static char *read_text(const uint32_t *at, uint32_t pid, uint64_t text)
{
    const uint64_t flags = target_word(pid, text);
    if ((flags & TYPE_MASK) != TYPE_STRING)
        return NULL;
    const uint64_t length = target_word(pid, text + at[TEXT_LENGTH]);
    if (flags & STORAGE_FLAG)
        return target_text(pid, target_word(pid, text + at[TEXT_POINTER]), length);
    /* In 3.1 the bytes take the length's place, and it is among the flags. */
    return target_text(pid, text + at[TEXT_BYTES],
                       at[TEXT_BYTES] == at[TEXT_LENGTH] ? flags >> 14 & 31 : length);
}

/* It is a string, or a pair of the path as given and the real one. */
static char *read_path(const uint32_t *at, uint32_t pid, uint64_t path)
{
    const uint64_t flags = target_word(pid, path);
    if ((flags & TYPE_MASK) != TYPE_ARRAY)
        return read_text(at, pid, path);
    const uint64_t pair =
        flags & STORAGE_FLAG ? path + OBJECT_BODY : target_word(pid, path + at[ARRAY_POINTER]);
    char *real = read_text(at, pid, target_word(pid, pair + sizeof(uint64_t)));
    return real ? real : read_text(at, pid, target_word(pid, pair));
}

/*
 * How many entries of the line table start at or before each word of code. The first 54 counts are
 * written out, in 7 bits each. Then each block of 10 words ends in 512 bits, set where one starts.
 */
enum {
    DIRECT_RANKS = 54,
    DIRECT_WORDS = 6,
    BLOCK_BITS = 512,
    BLOCK_WORDS = 10
};

static uint32_t next_rank(const uint64_t *ranks, uint32_t word, uint32_t previous)
{
    if (word < DIRECT_RANKS)
        return ranks[word / 9] >> word % 9 * 7 & 0x7f;
    const size_t block = (word - DIRECT_RANKS) / BLOCK_BITS,
                 bit = (word - DIRECT_RANKS) % BLOCK_BITS;
    return previous + (ranks[DIRECT_WORDS + block * BLOCK_WORDS + 2 + bit / 64] >> bit % 64 & 1);
}

/* `lines` gets the address of the instructions, and then a line for each of their words. */
static bool read_lines(const uint32_t *at, uint32_t pid, uint64_t body, byte_buffer *lines)
{
    const uint64_t start = target_word(pid, body + at[BODY_INSTRUCTIONS]);
    const uint32_t words = (uint32_t)target_word(pid, body + at[BODY_WORDS]);
    const uint32_t count = (uint32_t)target_word(pid, body + at[BODY_ENTRY_COUNT]);
    buffer_append(lines, &start, sizeof start);
    if (!count || words > MOST_CODE_WORDS || count > MOST_CODE_WORDS)
        return true;
    const size_t rank_words =
        words <= DIRECT_RANKS
            ? (words + 8) / 9
            : DIRECT_WORDS + (words - DIRECT_RANKS + BLOCK_BITS - 1) / BLOCK_BITS * BLOCK_WORDS;
    AUTO_FREE uint64_t *ranks = xcalloc(rank_words + 1, sizeof *ranks);
    AUTO_FREE uint8_t *entries = xcalloc(count, at[ENTRY_SIZE]);
    if (!target_read(pid, target_word(pid, body + at[BODY_ENTRIES]), entries,
                     (size_t)count * at[ENTRY_SIZE]) ||
        (count > 1 && !target_read(pid, target_word(pid, body + at[BODY_RANKS]), ranks,
                                   rank_words * sizeof *ranks)))
        return false;
    for (uint32_t word = 0, rank = 0; word < words; word++) {
        rank = count > 1 ? next_rank(ranks, word, rank) : 1;
        if (!rank || rank > count)
            break;
        buffer_append(lines, entries + (size_t)(rank - 1) * at[ENTRY_SIZE], sizeof(uint32_t));
    }
    return true;
}

static bool read_code(const struct interpreter *ruby, uint32_t pid,
                      const struct script_frame *frame, struct script_code *code)
{
    const uint32_t *at = ruby->fields;
    const uint64_t body = target_word(pid, frame->code + at[CODE_BODY]);
    if ((target_word(pid, frame->code) & TYPE_MASK) != TYPE_INTERNAL)
        return false;
    code->name = read_text(at, pid, target_word(pid, body + at[BODY_LABEL]));
    code->file = read_path(at, pid, target_word(pid, body + at[BODY_PATH]));
    /* In 3.1 it is one of Ruby's own integers, whose lowest bit is a tag. */
    code->first_line =
        (uint32_t)target_word(pid, body + at[BODY_FIRST_LINE]) >> (at[VERSION] == 301);
    return code->name && *code->name && code->file && read_lines(at, pid, body, &code->lines);
}

static uint32_t line_at(const struct interpreter *ruby, uint32_t pid,
                        const struct script_code *code, const struct script_frame *frame)
{
    (void)ruby, (void)pid;
    struct cursor lines = cursor_over(code->lines.items, code->lines.count, false);
    /* The position is past the instruction that runs. */
    const uint64_t next = (frame->position - cursor_u64(&lines)) / sizeof(uint64_t);
    struct cursor line = cursor_at(lines, (next - (next > 0)) * sizeof(uint32_t));
    const uint32_t number = cursor_u32(&line);
    return number <= INT32_MAX ? number : 0;
}

const struct runtime runtime_ruby = {.name = "ruby",
                                     .mapping = "[ruby]",
                                     .recognize = recognize,
                                     .find_thread = find_thread,
                                     .read_code = read_code,
                                     .line_at = line_at};

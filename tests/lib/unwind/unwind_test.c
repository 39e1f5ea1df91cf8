/* Stacks are laid out here from the disassembly of testdata/workload's binaries. */
#include "lib/unwind/unwind.h"

#include "lib/unwind/module.h"
#include "tests/support/support.h"

enum {
    CODE_SIZE = 0x1000,
    PROGRAM = 0x10000,
    LIBRARY = PROGRAM + CODE_SIZE,
    GENERATED = LIBRARY + CODE_SIZE,
    UNMAPPED = GENERATED + CODE_SIZE,
    STACK = 0x70000,
};

/* In the arm64 build. All but the first are return addresses. */
enum {
    IN_CODEC_MIX = LIBRARY + 0x578,
    IN_CODEC_COMPRESS = LIBRARY + 0x5a0,
    IN_ENCODE_FRAME = PROGRAM + 0xb70,
    IN_RUN_JOBS = PROGRAM + 0xc54,
    IN_MAIN = PROGRAM + 0x970,
    IN_START = PROGRAM + 0x9f0,
};

struct process {
    const struct arch *arch;
    bool big_endian;
    struct unwind_module *program, *library;
    uint64_t registers[REGISTER_COUNT]; /* By their DWARF numbers. */
    uint64_t words[4 * LIMIT_UNWIND_FRAMES];
    size_t word_count;
};

static struct process process_create(const char *program)
{
    AUTO(elf_file_close) struct elf_file *file = open_workload(program);
    struct process process = {.big_endian = elf_file_bytes(file).big_endian,
                              .program = unwind_module_create(file, file)};
    process.arch = module_arch(process.program);
    process.registers[process.arch->sp] = STACK;
    return process;
}

static void process_deinit(struct process *process)
{
    unwind_module_destroy(process->program);
    unwind_module_destroy(process->library);
}

static bool locate(void *context, uint64_t address, struct unwind_place *place)
{
    const struct process *process = context;
    place->module = address < LIBRARY     ? process->program
                    : address < GENERATED ? process->library
                                          : NULL;
    place->file_offset = address % CODE_SIZE;
    return address >= PROGRAM && address < UNMAPPED;
}

static struct unwind_result unwind(struct process *process)
{
    const struct arch *arch = process->arch;
    uint64_t registers[64] = {0};
    for (size_t i = 0; i < arch->perf_order.count; i++)
        if (arch->perf_order.numbers[i] != NO_REGISTER)
            registers[i] = process->registers[arch->perf_order.numbers[i]];
    const size_t word = arch->word_size, size = process->word_count * word;
    AUTO_FREE uint8_t *stack = xmalloc(size);
    for (size_t i = 0; i < size; i++)
        stack[i] =
            process->words[i / word] >> 8 * (process->big_endian ? word - 1 - i % word : i % word);
    const struct unwind_sample sample = {
        .arch = arch,
        .register_mask = UINT64_MAX,
        .registers = cursor_over(registers, sizeof registers, HOST_IS_BIG_ENDIAN),
        .stack = cursor_over(stack, size, process->big_endian),
        .locate = locate,
        .context = process,
    };
    struct unwind_result result;
    unwind_stack(&sample, &result);
    return result;
}

static void assert_frames(const struct unwind_result *result, enum stop_cause end,
                          const uint64_t *addresses, size_t count)
{
    cr_assert_eq(result->count, count, "%zu frames, not %zu", result->count, count);
    for (size_t i = 0; i < count; i++) {
        cr_assert_eq(result->frames[i].address, addresses[i], "frame %zu", i);
        cr_assert_eq(result->frames[i].is_interrupted, i == 0, "frame %zu", i);
    }
    cr_assert_eq(result->end, end, "it ends with %d, not %d", result->end, end);
}

#define assert_unwinds_to(process, end, ...)                                                       \
    do {                                                                                           \
        const struct unwind_result result_ = unwind(process);                                      \
        const uint64_t addresses_[] = {__VA_ARGS__};                                               \
        assert_frames(&result_, end, addresses_, COUNT_OF(addresses_));                            \
    } while (0)

static const uint64_t whole_stack[] = {IN_CODEC_MIX, IN_CODEC_COMPRESS, IN_ENCODE_FRAME,
                                       IN_RUN_JOBS,  IN_MAIN,           IN_START};
/* The words that hold those from IN_ENCODE_FRAME on. */
static const size_t return_slots[] = {0, 2, 7, 12};

/* No function keeps a frame pointer, and the leaf has no frame. */
static struct process process_in_codec_mix(void)
{
    struct process process = process_create("arm64/bin/workload-dwarf");
    AUTO(elf_file_close) struct elf_file *library = open_workload("arm64/bin/libcodec-dwarf.so");
    process.library = unwind_module_create(library, NULL);
    process.registers[process.arch->pc] = IN_CODEC_MIX;
    process.registers[process.arch->link] = IN_CODEC_COMPRESS;
    process.word_count = 20;
    for (size_t i = 0; i < COUNT_OF(return_slots); i++)
        process.words[return_slots[i]] = whole_stack[2 + i];
    return process;
}

Test(unwind, cfi_leads_through_two_binaries_to_the_root)
{
    SCOPED(process_deinit) struct process process = process_in_codec_mix();
    const struct unwind_result result = unwind(&process);
    assert_frames(&result, STOP_AT_ROOT, whole_stack, COUNT_OF(whole_stack));
    cr_assert_eq(result.used_bytes, 13 * 8);
}

Test(unwind, a_short_copy_gives_the_frames_that_it_holds)
{
    SCOPED(process_deinit) struct process process = process_in_codec_mix();
    size_t count = 2;
    for (process.word_count = 0; count < COUNT_OF(whole_stack); process.word_count++) {
        const struct unwind_result result = unwind(&process);
        assert_frames(&result, STOP_COPY_TOO_SMALL, whole_stack, count);
        count += process.word_count == return_slots[count - 2];
    }
}

Test(unwind, a_frame_is_absent_before_the_prologue_and_after_the_epilogue)
{
    SCOPED(process_deinit) struct process process = process_in_codec_mix();
    const uint64_t first = LIBRARY + 0x594, last = LIBRARY + 0x5a8;
    for (uint64_t pc = first; pc <= last; pc += 4) {
        const bool has_frame = pc != first && pc != last;
        struct process moment = process;
        moment.registers[process.arch->pc] = pc;
        if (!has_frame) {
            moment.registers[process.arch->link] = IN_ENCODE_FRAME;
            memmove(moment.words, moment.words + 2, moment.word_count * sizeof *moment.words);
        }
        assert_unwinds_to(&moment, STOP_AT_ROOT, pc, IN_ENCODE_FRAME, IN_RUN_JOBS, IN_MAIN,
                          IN_START);
    }
}

Test(unwind, a_signature_is_taken_off_a_return_address)
{
    SCOPED(process_deinit) struct process process = process_in_codec_mix();
    process.words[2] |= UINT64_C(0x3a) << 48;
    const struct unwind_result result = unwind(&process);
    assert_frames(&result, STOP_AT_ROOT, whole_stack, COUNT_OF(whole_stack));
}

Test(unwind, a_return_address_outside_code_is_no_frame)
{
    SCOPED(process_deinit) struct process process = process_in_codec_mix();
    process.words[2] = UNMAPPED + 4;
    assert_unwinds_to(&process, STOP_CORRUPT, IN_CODEC_MIX, IN_CODEC_COMPRESS, IN_ENCODE_FRAME);
}

Test(unwind, a_missing_binary_is_not_guessed_through)
{
    SCOPED(process_deinit) struct process process = process_in_codec_mix();
    unwind_module_destroy(process.program);
    process.program = unwind_module_create(NULL, NULL);
    process.registers[process.arch->fp] = STACK + 6 * 8; /* It looks like a frame record. */
    assert_unwinds_to(&process, STOP_BINARY_MISSING, IN_CODEC_MIX, IN_CODEC_COMPRESS,
                      IN_ENCODE_FRAME);
}

Test(unwind, generated_code_is_left_by_its_frame_pointer_and_only_for_a_call)
{
    SCOPED(process_deinit) struct process process = process_in_codec_mix();
    process.registers[process.arch->pc] = GENERATED + 8;
    process.registers[process.arch->fp] = STACK + 6 * 8;
    assert_unwinds_to(&process, STOP_AT_ROOT, GENERATED + 8, IN_MAIN, IN_START);
    process.words[7] = IN_MAIN + 4;
    assert_unwinds_to(&process, STOP_NO_UNWIND_DATA, GENERATED + 8);
}

Test(unwind, endless_recursion_stops_at_the_limit)
{
    SCOPED(process_deinit) struct process process = process_in_codec_mix();
    for (process.word_count = 0; process.word_count < COUNT_OF(process.words);)
        process.words[process.word_count++] = IN_ENCODE_FRAME;
    const struct unwind_result result = unwind(&process);
    cr_assert_eq(result.end, STOP_TOO_DEEP);
    cr_assert_eq(result.count, LIMIT_UNWIND_FRAMES);
}

Test(unwind, thumb_code_unwinds_by_its_tables)
{
    SCOPED(process_deinit) struct process process = process_create("armhf/bin/workload-exidx");
    const uint64_t in_encode_frame = PROGRAM + 0x82e, in_run_jobs = PROGRAM + 0x8c1,
                   in_main = PROGRAM + 0x67d;
    process.registers[process.arch->pc] = in_encode_frame;
    process.words[1] = in_run_jobs; /* push {r3, lr} */
    process.words[5] = in_main;     /* push {r4, r5, r6, lr} */
    process.word_count = 6;
    assert_unwinds_to(&process, STOP_COPY_TOO_SMALL, in_encode_frame, in_run_jobs, in_main);
}

/* The module caches its rules, and one with no save area cannot take the fast path. */
static size_t forbid_fast_path(struct unwind_module *module)
{
    size_t count = 0;
    for (uint64_t i = 0; i <= 2 * CODE_SIZE + 1; i++) {
        struct unwind_rule *rule = (struct unwind_rule *)module_rule(module, i / 2, i % 2);
        count += rule->save_area.size != 0;
        rule->save_area.size = 0;
    }
    return count;
}

typedef VEC(uint64_t) address_list;

static address_list find_return_addresses(const struct process *process)
{
    address_list found = {0};
    const bool is_thumb = process->arch->has_thumb_bit;
    for (uint64_t offset = 2; offset < CODE_SIZE; offset += 2)
        if (module_return_kind(process->program, offset, is_thumb) == RETURN_AFTER_CALL &&
            module_rule(process->program, offset, false)->kind == RULE_STEP)
            vec_push(&found, PROGRAM + offset + is_thumb);
    cr_assert_gt(found.count, 5);
    return found;
}

/* A saved stack or frame pointer leads on only if it points further up, from `address`. */
static uint64_t random_word(uint64_t *state, const address_list *returns, uint64_t address)
{
    switch (random_below(state, 16)) {
    case 0:
        return 0;
    case 1:
        return PROGRAM + 2 * random_below(state, 2 * CODE_SIZE);
    case 2:
    case 3:
    case 4:
    case 5:
    case 6:
    case 7:
        return address - 16 + 8 * random_below(state, 16);
    default:
        return returns->items[random_below(state, returns->count)];
    }
}

static void scramble(struct process *process, uint64_t *state, const address_list *returns)
{
    const struct arch *arch = process->arch;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        process->registers[i] = STACK + 8 * random_below(state, 8);
    process->registers[arch->sp] = STACK;
    process->registers[arch->pc] = arch_code_address(arch, random_word(state, returns, STACK));
    process->registers[arch->link] = random_word(state, returns, STACK);
    process->word_count = random_below(state, 200);
    for (size_t i = 0; i < process->word_count; i++)
        process->words[i] = random_word(state, returns, STACK + i * arch->word_size);
}

static bool are_alike(const struct unwind_result *a, const struct unwind_result *b)
{
    bool alike = a->count == b->count && a->end == b->end;
    for (size_t i = 0; alike && i < a->count; i++)
        alike = a->frames[i].address == b->frames[i].address &&
                a->frames[i].is_interrupted == b->frames[i].is_interrupted;
    return alike;
}

static void compare_paths(const char *program)
{
    SCOPED(process_deinit) struct process fast = process_create(program);
    SCOPED(process_deinit) struct process general = process_create(program);
    cr_assert_gt(forbid_fast_path(general.program), 0, "%s has no rule for the fast path", program);
    AUTO_VEC address_list returns = find_return_addresses(&fast);
    size_t deep = 0;
    for (uint64_t seed = 0; seed < 10000; seed++) {
        uint64_t state = seed, same_state = seed;
        scramble(&fast, &state, &returns);
        scramble(&general, &same_state, &returns);
        const struct unwind_result found = unwind(&fast), expected = unwind(&general);
        fast.word_count = found.used_bytes / fast.arch->word_size;
        const struct unwind_result from_used_bytes = unwind(&fast);
        if (!are_alike(&found, &expected))
            cr_assert_fail("%s, seed %u: the paths differ", program, (unsigned)seed);
        if (!are_alike(&found, &from_used_bytes))
            cr_assert_fail("%s, seed %u: it used more than it says", program, (unsigned)seed);
        deep += found.count >= 3;
    }
    cr_assert_gt(deep, 300, "%s: only %zu stacks lead anywhere", program, deep);
}

Test(unwind, the_fast_path_agrees_with_the_general_one_on_random_stacks)
{
    compare_paths("arm64/bin/workload-dwarf");
    compare_paths("arm64/bin/workload-fp");
    compare_paths("armhf/bin/workload-dwarf");
    compare_paths("armhf/bin/workload-exidx");
    compare_paths("s390x/bin/workload-fp");
}

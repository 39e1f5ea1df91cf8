#include "lib/unwind/module.h"

#include "lib/base/arena.h"
#include "lib/base/file.h"
#include "lib/base/map.h"
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/elf/contents.h"
#include "lib/elf/plt.h"
#include "lib/elf/symbols.h"
#include "lib/unwind/bounds.h"
#include "lib/unwind/cfi.h"
#include "lib/unwind/exidx.h"
#include "lib/unwind/go_frames.h"
#include "lib/unwind/sframe.h"

/* Start-up and thread start-up code makes its last call within this many bytes. */
#define START_CODE_SIZE 64
#define LOOKED_AT_BYTES ((size_t)2 * LONGEST_SIGNAL_RETURN)
/* Past this the cache starts afresh, so that a long recording's memory has a bound. */
#define MOST_CACHED_ADDRESSES (1U << 20)

enum chain_end {
    CHAIN_MAY_END = 1,
    CHAIN_GOES_ON,
};

struct unwind_module {
    struct elf_file *code, *debug;
    int code_fd; /* Not ours. It may be -1. */
    const struct arch *arch;
    bool is_vdso;
    bool has_read_pages;

    /* The mapping that was last placed. A zeroed one is right for a zeroed mapping. */
    struct mapped_part part;
    uint64_t shift;
    bool lacks_part;
    struct unwind_module *missing; /* Stands in for code that the files lack. Made on first use. */

    /* Each is read on first use. */
    bool has_read_tables, has_read_debug_frame, has_read_symbols, has_sought_main;
    uint64_t main_start, main_end;
    struct go_pclntab *go;
    struct cfi eh_frame, debug_frame;
    struct sframe sframe;
    struct elf_section exidx;
    struct elf_symbols *symbols;

    struct map rules_by_address;
    struct map chain_ends;      /* To an enum chain_end. */
    struct map function_depths; /* To one more than the distance from the function's start. */
    /* Thousands of addresses share a few hundred rules. */
    VEC(struct unwind_rule *) rules;
    struct table rule_index;
    struct arena arena;
};

static struct elf_file *any_file(const struct unwind_module *module)
{
    return module->code ? module->code : module->debug;
}

struct unwind_module *unwind_module_create(struct elf_file *code, struct elf_file *debug)
{
    struct unwind_module *module = NEW(struct unwind_module);
    module->code_fd = -1;
    module->code = code ? elf_file_retain(code) : NULL;
    module->debug = debug ? elf_file_retain(debug) : NULL;
    if (any_file(module)) {
        const GElf_Ehdr *header = elf_file_header(any_file(module));
        module->arch = arch_of_elf(header->e_machine, header->e_ident[EI_CLASS] == ELFCLASS32);
    }
    return module;
}

struct unwind_module *unwind_module_create_missing_vdso(void)
{
    struct unwind_module *module = unwind_module_create(NULL, NULL);
    module->is_vdso = true;
    return module;
}

void unwind_module_read_through(struct unwind_module *module, int code_fd)
{
    module->code_fd = code_fd;
}

struct unwind_place unwind_module_place(struct unwind_module *module, struct mapped_part part,
                                        uint64_t offset)
{
    if (!module || !any_file(module))
        return (struct unwind_place){module, offset};
    if (memcmp(&part, &module->part, sizeof part) != 0) {
        module->part = part;
        module->lacks_part = !elf_file_place_mapping(any_file(module), part, &module->shift);
    }
    if (module->lacks_part && !module->missing)
        module->missing = unwind_module_create(NULL, NULL);
    return (struct unwind_place){module->lacks_part ? module->missing : module,
                                 offset + module->shift};
}

void unwind_module_release_pages(struct unwind_module *module)
{
    if (module->has_read_pages && module->code)
        elf_file_release_pages(module->code);
    if (module->has_read_pages && module->debug)
        elf_file_release_pages(module->debug);
    module->has_read_pages = false;
}

void unwind_module_destroy(struct unwind_module *module)
{
    if (!module)
        return;
    unwind_module_destroy(module->missing);
    go_pclntab_destroy(module->go);
    cfi_deinit(&module->eh_frame);
    cfi_deinit(&module->debug_frame);
    elf_symbols_destroy(module->symbols);
    elf_file_close(module->code);
    elf_file_close(module->debug);
    map_deinit(&module->rules_by_address);
    map_deinit(&module->chain_ends);
    map_deinit(&module->function_depths);
    vec_free(&module->rules);
    table_deinit(&module->rule_index);
    arena_deinit(&module->arena);
    free(module);
}

enum module_state module_state(const struct unwind_module *module)
{
    return any_file(module)  ? MODULE_PRESENT
           : module->is_vdso ? MODULE_MISSING_VDSO
                             : MODULE_MISSING;
}

bool module_has_code(const struct unwind_module *module)
{
    return module->code;
}

const struct arch *module_arch(const struct unwind_module *module)
{
    return module->arch;
}

static void read_tables(struct unwind_module *module)
{
    if (module->has_read_tables || !module->code)
        return;
    module->has_read_tables = true;
    module->go = go_pclntab_open(module->code);
    cfi_open_eh_frame(&module->eh_frame, module->code);
    module->sframe = sframe_open(module->code);
    module->exidx = exidx_find(module->code);
}

static const struct cfi *debug_frame_of(struct unwind_module *module)
{
    /* A debug file from before prelink has the addresses that the code no longer does. */
    if (!module->has_read_debug_frame && module->debug &&
        !(module->code && elf_file_prelink_shift(module->code, module->debug)))
        cfi_open_debug_frame(&module->debug_frame, module->debug);
    if (!module->has_read_debug_frame && module->code && !module->debug_frame.table)
        cfi_open_debug_frame(&module->debug_frame, module->code);
    module->has_read_debug_frame = true;
    return &module->debug_frame;
}

static bool find_go_frame(struct unwind_module *module, uint64_t address, struct go_frame *frame)
{
    read_tables(module);
    return module->go && go_pclntab_frame(module->go, address, frame);
}

/* `offset` is the same place as `address`. The bytes may be put in `copy`. */
static struct cursor code_at(const struct unwind_module *module, uint64_t address, uint64_t offset,
                             uint8_t copy[LOOKED_AT_BYTES])
{
    if (!module->code)
        return (struct cursor){0};
    const struct cursor code = elf_file_bytes_at(module->code, address);
    size_t got;
    if (module->code_fd < 0 || file_read_at(module->code_fd, offset, copy, LOOKED_AT_BYTES, &got))
        return code;
    return cursor_over(copy, MIN_OF(got, code.left), false);
}

static const struct signal_return *signal_return_starting(const struct arch *arch,
                                                          struct cursor code)
{
    for (const struct signal_return *known = arch->signal_returns; code.next && known->code;
         known++)
        if (code.left >= known->code_size && memcmp(code.next, known->code, known->code_size) == 0)
            return known;
    return NULL;
}

static const struct signal_return *signal_return_at(const struct unwind_module *module,
                                                    uint64_t address, uint64_t offset)
{
    uint8_t copy[LOOKED_AT_BYTES];
    return signal_return_starting(module->arch, code_at(module, address, offset, copy));
}

/* A thread is further on in that code while it makes the system call, and the kernel is sampled. */
static const struct signal_return *signal_return_under_way(const struct unwind_module *module,
                                                           uint64_t address, uint64_t offset)
{
    const uint64_t reach = MIN_OF(offset, LONGEST_SIGNAL_RETURN);
    uint8_t copy[LOOKED_AT_BYTES];
    const struct cursor code = code_at(module, address - reach, offset - reach, copy);
    for (uint64_t back = 1; back <= reach; back++) {
        const struct signal_return *found =
            signal_return_starting(module->arch, cursor_at(code, reach - back));
        if (found)
            return back <= found->code_size ? found : NULL;
    }
    return NULL;
}

static bool is_in_plt(const struct unwind_module *module, uint64_t address)
{
    for (size_t i = 1; module->code && i < elf_file_section_count(module->code); i++) {
        const GElf_Shdr *header = elf_file_section_header(module->code, i);
        if (address - header->sh_addr < header->sh_size &&
            plt_is_section(elf_file_section_name(module->code, i)))
            return true;
    }
    return false;
}

/*
 * A new thread's first code is at the end of clone, or just past where its symbol stops. All that
 * it calls is start_thread, which on 32-bit Arm has no table either.
 */
static bool names_thread_start(const char *name)
{
    static const char *const starts[] = {"clone", "clone3", "thread_start", "start_thread"};
    while (*name == '_')
        name++;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        const size_t length = name[0] == starts[i][0] ? strlen(starts[i]) : 0;
        if (length && strncmp(name, starts[i], length) == 0 &&
            (!name[length] || name[length] == '@'))
            return true;
    }
    return false;
}

/* What glibc, musl and Bionic call main or a thread's function from. */
static bool names_first_caller(const char *name)
{
    return names_thread_start(name) || strstr(name, "libc_start_") || strstr(name, "__libc_init") ||
           strstr(name, "__pthread_start") || text_equals(name, "start") ||
           text_equals(name, "start_c11");
}

static bool names_part_of_c_library(const char *name)
{
    return names_thread_start(name) || text_equals(name, "__libc_start_main");
}

/* Only the C library has those, and a large program's symbols take megabytes to sort. */
static void read_symbols(struct unwind_module *module)
{
    if (!module->has_read_symbols && (elf_may_define(module->code, names_part_of_c_library) ||
                                      elf_may_define(module->debug, names_part_of_c_library)))
        module->symbols = elf_symbols_create(module->code, module->debug);
    module->has_read_symbols = true;
}

static bool is_thread_start(struct unwind_module *module, uint64_t address)
{
    read_symbols(module);
    const struct elf_symbol *symbol = NULL;
    for (uint64_t back = 0; module->symbols && !symbol && back <= START_CODE_SIZE; back += 2)
        symbol = elf_symbols_find(module->symbols, address - back);
    return symbol && names_thread_start(symbol->name);
}

static bool is_near_entry(const struct unwind_module *module, uint64_t address, uint64_t reach)
{
    const uint64_t entry =
        arch_code_address(module->arch, elf_file_header(any_file(module))->e_entry);
    return entry && address - entry < reach;
}

/* An interrupted address further on may be in the next function, which is no root. */
static bool is_start(struct unwind_module *module, uint64_t address, bool is_interrupted)
{
    if (is_interrupted)
        return is_near_entry(module, address, 1);
    return is_near_entry(module, address, START_CODE_SIZE) || is_thread_start(module, address);
}

static bool follows_clone(const struct unwind_module *module, uint64_t address)
{
    return module->code && module->arch->follows_clone &&
           module->arch->follows_clone(elf_file_bytes_at(module->code, address));
}

static bool find_in_tables(struct unwind_module *module, uint64_t address, bool is_interrupted,
                           struct unwind_rule *rule)
{
    struct go_frame go_frame;
    if (find_go_frame(module, address, &go_frame)) {
        go_frame_rule(&go_frame, module->arch, rule);
        return true;
    }
    if (cfi_rule(&module->eh_frame, module->arch, address, rule) ||
        cfi_rule(debug_frame_of(module), module->arch, address, rule) ||
        sframe_rule(&module->sframe, module->arch, address, rule))
        return true;
    rule->is_root_in_new_thread = is_interrupted && follows_clone(module, address);
    /* An exidx entry runs on to the next, over whatever lies between, so the PLT goes first. */
    if (rule->is_root_in_new_thread || (is_interrupted && is_in_plt(module, address))) {
        rule_for_entry(module->arch, rule);
        rule->is_inexact = true;
        return true;
    }
    return exidx_rule(module->code, module->exidx, address, is_interrupted, rule);
}

static bool follows_call(const struct unwind_module *module, uint64_t address, bool is_thumb)
{
    /* A call can be the very first instruction of a segment. */
    uint8_t before[LONGEST_CALL] = {0};
    for (size_t size = LONGEST_CALL; size > 0; size--) {
        struct cursor code = elf_file_bytes_at(module->code, address - size);
        const uint8_t *bytes = cursor_bytes(&code, size);
        if (bytes) {
            memcpy(before + LONGEST_CALL - size, bytes, size);
            break;
        }
    }
    return module->arch->ends_in_call(before, is_thumb);
}

/* makecontext gives a coroutine a return address that is the first byte of a function. */
static bool is_planted_return(struct unwind_module *module, uint64_t address)
{
    struct unwind_rule unused = {0};
    return module->code && !module->arch->has_thumb_bit && !follows_call(module, address, false) &&
           cfi_rule(&module->eh_frame, module->arch, address, &unused);
}

static void work_out_rule(struct unwind_module *module, uint64_t offset, bool is_interrupted,
                          struct unwind_rule *rule)
{
    uint64_t address;
    const uint64_t into_call = !is_interrupted;
    if (!module->arch ||
        !elf_file_address_of_offset(any_file(module), offset - into_call, &address)) {
        rule->kind = RULE_DEAD_END;
        return;
    }
    const struct signal_return *signal_return =
        signal_return_at(module, address + into_call, offset);
    if (signal_return) {
        rule_for_signal_return(module->arch, signal_return, rule);
        return;
    }
    if (!find_in_tables(module, address, is_interrupted, rule))
        rule->kind =
            into_call && is_planted_return(module, address + 1) ? RULE_ROOT : RULE_NO_TABLE;
    if (rule->kind == RULE_NO_TABLE && is_interrupted &&
        (signal_return = signal_return_under_way(module, address, offset)))
        rule_for_signal_return(module->arch, signal_return, rule);
    /* Start-up code may have a table that wrongly leaves the return address in a register. */
    const bool leads_nowhere =
        rule->kind == RULE_NO_TABLE ||
        (rule->kind == RULE_STEP && !rule->return_address.loads && !is_interrupted);
    if (leads_nowhere && is_start(module, address, is_interrupted))
        rule->kind = RULE_ROOT;
}

static struct unwind_rule *intern_rule(struct unwind_module *module, const struct unwind_rule *rule)
{
    const size_t size =
        offsetof(struct unwind_rule, saved) + rule->saved_count * sizeof(struct register_rule);
    const uint32_t hash = hash_bytes(rule, size, 0);
    table_each_match (index, &module->rule_index, hash) {
        struct unwind_rule *known = module->rules.items[index];
        if (known->saved_count == rule->saved_count &&
            memcmp((const uint8_t *)known, (const uint8_t *)rule, size) == 0)
            return known;
    }
    table_add(&module->rule_index, hash, module->rules.count);
    vec_push(&module->rules, arena_copy(&module->arena, rule, size));
    return *vec_last(&module->rules);
}

const struct unwind_rule *module_rule(struct unwind_module *module, uint64_t offset,
                                      bool is_interrupted)
{
    const uint64_t key = offset << 1 | is_interrupted;
    struct unwind_rule *cached = map_get(&module->rules_by_address, key);
    if (cached)
        return cached;
    struct unwind_rule rule;
    memset(&rule, 0, sizeof rule);
    module->has_read_pages = true;
    work_out_rule(module, offset, is_interrupted, &rule);
    rule_find_save_area(module->arch, &rule);
    if (module->rules_by_address.count >= MOST_CACHED_ADDRESSES)
        map_deinit(&module->rules_by_address);
    cached = intern_rule(module, &rule);
    map_put(&module->rules_by_address, key, cached);
    return cached;
}

bool module_is_start(struct unwind_module *module, uint64_t offset, bool is_interrupted)
{
    uint64_t address;
    return module->arch &&
           elf_file_address_of_offset(any_file(module), offset - !is_interrupted, &address) &&
           (is_start(module, address, is_interrupted) || is_thread_start(module, address));
}

/* Such a program has the C library inside it, and no symbol shows where. */
static bool is_static_and_stripped(const struct unwind_module *module)
{
    size_t count;
    const GElf_Phdr *segments = elf_file_segments(module->code, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_INTERP)
            return false;
    return elf_file_header(module->code)->e_entry && !elf_file_has_section(module->code, ".symtab");
}

static bool may_be_first_caller(struct unwind_module *module, uint64_t offset)
{
    uint64_t address;
    if (!elf_file_address_of_offset(module->code, offset - 1, &address))
        return false;
    read_symbols(module);
    if (!module->symbols)
        return is_static_and_stripped(module);
    const struct elf_symbol *symbol = elf_symbols_find(module->symbols, address);
    return !symbol || names_first_caller(symbol->name);
}

bool module_is_main(struct unwind_module *module, uint64_t offset)
{
    if (!module->has_sought_main) {
        AUTO(elf_symbols_destroy) struct elf_symbols *symbols = NULL;
        uint64_t start = 0;
        if (module->code && elf_symbol_address(module->code, "main", &start))
            symbols = elf_symbols_create(module->code, NULL);
        const struct elf_symbol *symbol = symbols ? elf_symbols_find(symbols, start) : NULL;
        module->main_start = symbol ? symbol->start : 0;
        module->main_end = symbol ? symbol->end : 0;
        module->has_sought_main = true;
    }
    uint64_t address;
    return module->main_end && elf_file_address_of_offset(module->code, offset, &address) &&
           address >= module->main_start && address < module->main_end;
}

static bool may_end_chain(struct unwind_module *module, uint64_t offset, bool is_interrupted)
{
    const struct unwind_rule *rule = module_rule(module, offset, is_interrupted);
    return rule->kind == RULE_ROOT || rule->is_root_in_new_thread ||
           module_is_start(module, offset, is_interrupted) ||
           (!is_interrupted && may_be_first_caller(module, offset));
}

bool module_may_end_chain(struct unwind_module *module, uint64_t offset, bool is_interrupted)
{
    if (!module->code || !module->arch)
        return true;
    const uint64_t key = offset << 1 | is_interrupted;
    uintptr_t end = (uintptr_t)map_get(&module->chain_ends, key);
    if (!end) {
        end = may_end_chain(module, offset, is_interrupted) ? CHAIN_MAY_END : CHAIN_GOES_ON;
        if (module->chain_ends.count >= MOST_CACHED_ADDRESSES)
            map_deinit(&module->chain_ends);
        map_put(&module->chain_ends, key, (void *)end);
    }
    return end == CHAIN_MAY_END;
}

enum return_kind module_return_kind(struct unwind_module *module, uint64_t offset, bool is_thumb)
{
    uint64_t last_byte;
    if (!module->code || !module->arch)
        return RETURN_UNKNOWN;
    if (!elf_file_address_of_offset(module->code, offset - 1, &last_byte))
        return RETURN_IMPOSSIBLE;
    if (follows_call(module, last_byte + 1, is_thumb))
        return RETURN_AFTER_CALL;
    if (signal_return_at(module, last_byte + 1, offset))
        return RETURN_TRAMPOLINE;
    struct go_frame go_frame;
    if (find_go_frame(module, last_byte, &go_frame) && go_frame_is_never_a_caller(&go_frame))
        return RETURN_AFTER_CALL;
    return RETURN_IMPOSSIBLE;
}

struct cursor module_code_at(const struct unwind_module *module, uint64_t offset)
{
    uint64_t address;
    return module->code && elf_file_address_of_offset(module->code, offset, &address)
               ? elf_file_bytes_at(module->code, address)
               : (struct cursor){0};
}

struct cursor module_function_at(struct unwind_module *module, uint64_t offset)
{
    struct bounded_address place = {0};
    if (!module->code || !elf_file_address_of_offset(module->code, offset, &place.address))
        return (struct cursor){0};
    uintptr_t depth = (uintptr_t)map_get(&module->function_depths, offset);
    if (!depth) {
        bounds_find(module->code, &(bounded_address_list){&place, 1, 1});
        depth = (uintptr_t)(place.address - place.start) + 1;
        map_put(&module->function_depths, offset, (void *)depth);
    }
    const uint64_t start = place.address + 1 - depth;
    return start ? elf_file_bytes_at(module->code, start) : (struct cursor){0};
}

bool module_is_injected_call(struct unwind_module *module, uint64_t offset)
{
    read_tables(module);
    return module->go && module_rule(module, offset, true)->caller_is_interrupted;
}

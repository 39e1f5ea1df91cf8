#include "record/tasks/kernel_names.h"

#include <sys/mman.h>

#include "lib/base/lines.h"
#include "lib/kernel/host.h"
#include "lib/perfdata/emit.h"
#include "record/host/proc.h"

#define KALLSYMS "/proc/kallsyms"
#define KERNEL_NAME "[kernel.kallsyms]"

static void emit_kernel_mapping(byte_buffer *out, const char *name, struct memory_mapping mapping,
                                uint64_t time)
{
    mapping.protection = PROT_READ | PROT_EXEC;
    emit_change(out, &(struct task_change){.kind = CHANGE_MAP,
                                           .origin = {.pid = KERNEL_PID, .time = time},
                                           .text = name,
                                           .mapping = mapping});
}

static void map_kernel(struct kernel_names *names, binary_listing *listing)
{
    const char *anchor = "_text";
    if (names->symbols) {
        if (!kallsyms_address_of(names->symbols, anchor))
            anchor = "_stext";
        names->text_start = kallsyms_address_of(names->symbols, anchor);
        names->text_end = kallsyms_address_of(names->symbols, "_etext");
    }
    AUTO_FREE char *build_id = host_kernel_build_id();
    AUTO_FREE char *name = xasprintf(KERNEL_NAME "%s", anchor);
    const struct memory_mapping mapping = {
        .start = names->text_start,
        .end = names->text_end > names->text_start ? names->text_end : UINT64_MAX,
        .file_offset = names->text_start,
        .build_id = recorded_build_id_of(build_id),
    };
    emit_kernel_mapping(names->out, name, mapping, 0);
    if (mapping.build_id.hex[0])
        vec_push(listing, (struct listed_binary){KERNEL_NAME, mapping.build_id, true});
}

/* A line of /proc/modules is "NAME SIZE USERS DEPENDENTS STATE ADDRESS". */
static void map_module(struct kernel_names *names, char *line, uint64_t time)
{
    const char *words[6];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = lines_cut_word(&line);
    uint64_t size, start;
    AUTO_FREE char *key = xasprintf("%s %s", words[0], words[5]);
    if (!text_parse_decimal(words[1], &size) || !text_parse_hex(words[5], &start) || !start ||
        text_list_contains(&names->modules, key))
        return;
    vec_push(&names->modules, TAKE(key));
    AUTO_FREE char *name = xasprintf("[%s]", words[0]);
    AUTO_FREE char *build_id = host_module_build_id(words[0]);
    const struct memory_mapping mapping = {start, start + size,
                                           .build_id = recorded_build_id_of(build_id)};
    emit_kernel_mapping(names->out, name, mapping, time);
}

static int compare_module_lines(const void *left, const void *right)
{
    const char *a = strstr(*(char *const *)left, " 0x"), *b = strstr(*(char *const *)right, " 0x");
    return strcmp(a ? a : "", b ? b : "");
}

static void map_modules(struct kernel_names *names, uint64_t time)
{
    AUTO_FREE char *text = proc_read("/proc/modules");
    SCOPED(text_list_deinit) text_list lines = {0};
    text_list_split(&lines, text ? text : "", '\n');
    /* A size counts data that may lie elsewhere, so a module must be able to cut the one below. */
    vec_sort(&lines, compare_module_lines);
    vec_each (line, &lines)
        map_module(names, *line, time);
}

struct error *kernel_names_init(struct kernel_names *names, byte_buffer *out,
                                binary_listing *listing)
{
    *names = (struct kernel_names){.out = out};
    worker_init(&names->reader);
    struct error *error = kallsyms_load(KALLSYMS, &names->symbols);
    map_kernel(names, listing);
    map_modules(names, 0);
    return error;
}

void kernel_names_deinit(struct kernel_names *names)
{
    worker_finish(&names->reader);
    kallsyms_destroy(TAKE(names->fresh_symbols));
    kallsyms_destroy(TAKE(names->symbols));
    text_list_deinit(&names->modules);
    map_deinit(&names->seen_addresses);
    map_deinit(&names->noted_functions);
    vec_free(&names->doubtful_addresses);
}

static void emit_symbol(struct kernel_names *names, const struct kernel_symbol *symbol,
                        uint64_t time)
{
    emit_note(names->out,
              (struct recorder_note){NOTE_SYMBOL, KERNEL_PID, time, symbol->start,
                                     symbol->end - symbol->start, symbol->name, symbol->module});
}

/* The list gives no sizes, so a BPF program loaded since would take the name of the one below. */
static bool is_settled(const struct kernel_symbol *symbol)
{
    return !symbol->module || !text_equals(symbol->module, "bpf");
}

static void note_address(struct kernel_names *names, uint64_t address, uint64_t time)
{
    if (map_put(&names->seen_addresses, address, names))
        return;
    struct kernel_symbol symbol;
    if (kallsyms_find(names->symbols, address, &symbol) && is_settled(&symbol)) {
        if (!map_put(&names->noted_functions, symbol.start, names))
            emit_symbol(names, &symbol, time);
    } else if (address < names->text_start || address >= names->text_end) {
        vec_push(&names->doubtful_addresses, address);
    }
}

void kernel_names_note(struct kernel_names *names, struct call_chain chain, uint64_t time)
{
    /* A caller is named by the byte before its return address. */
    for (size_t i = 0; names->symbols && i < chain.count; i++)
        note_address(names, chain.addresses[i] - (i > 0), time);
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void read_fresh_symbols(void *argument)
{
    struct kernel_names *names = argument;
    error_destroy(kallsyms_load(KALLSYMS, &names->fresh_symbols));
    names->has_read = true;
}

static void note_awaited(struct kernel_names *names, uint64_t time)
{
    if (names->fresh_symbols) {
        kallsyms_destroy(names->symbols);
        names->symbols = TAKE(names->fresh_symbols);
    }
    map_modules(names, time);
    uint64_t *addresses = names->doubtful_addresses.items;
    qsort(addresses, names->awaited_count, sizeof *addresses, compare_addresses);
    for (size_t i = 0; i < names->awaited_count; i++) {
        struct kernel_symbol symbol;
        if (!kallsyms_find(names->symbols, addresses[i], &symbol))
            continue;
        /* All of the function that lies below a sampled address is surely its own. */
        if (!is_settled(&symbol))
            symbol.end = addresses[i] + 1;
        emit_symbol(names, &symbol, time);
    }
    names->doubtful_addresses.count -= names->awaited_count;
    memmove(addresses, addresses + names->awaited_count,
            names->doubtful_addresses.count * sizeof *addresses);
    names->awaited_count = 0;
}

void kernel_names_catch_up(struct kernel_names *names, uint64_t time)
{
    if (atomic_exchange(&names->has_read, false)) {
        note_awaited(names, time);
    } else if (names->doubtful_addresses.count && !names->awaited_count) {
        names->awaited_count = names->doubtful_addresses.count;
        worker_add(&names->reader, (struct worker_job){read_fresh_symbols, names});
    }
}

void kernel_names_finish(struct kernel_names *names, uint64_t time)
{
    while (names->doubtful_addresses.count) {
        worker_finish(&names->reader);
        kernel_names_catch_up(names, time);
    }
}

static bool passes_through(const struct kernel_names *names, struct call_chain chain,
                           bool (*is_wanted)(const char *name))
{
    for (size_t i = 0; names->symbols && i < chain.count; i++) {
        struct kernel_symbol symbol;
        if (kallsyms_find(names->symbols, chain.addresses[i] - (i > 0), &symbol) &&
            is_wanted(symbol.name))
            return true;
    }
    return false;
}

static bool names_teardown(const char *name)
{
    return text_equals(name, "do_exit") || strstr(name, "execve");
}

bool kernel_names_show_teardown(const struct kernel_names *names, struct call_chain chain)
{
    return passes_through(names, chain, names_teardown);
}

/* The kernel counts the first as I/O wait. The others wait for a journal, a flush or a server. */
bool kernel_function_waits_for_io(const char *name)
{
    static const char *const parts[] = {
        "io_schedule",        "fsync",           "jbd2_",     "rpc_wait", "folio_wait",
        "wait_on_page",       "submit_bio_wait", "sync_file", "wb_wait",  "wait_on_buffer",
        "balance_dirty_pages"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

bool kernel_names_show_io(const struct kernel_names *names, struct call_chain chain)
{
    return passes_through(names, chain, kernel_function_waits_for_io);
}

#include "lib/kernel/kallsyms.h"

#include "lib/base/limits.h"
#include "lib/base/lines.h"
#include "lib/base/source.h"
#include "lib/base/text.h"
#include "lib/elf/symbols.h"

#define PAGE_BYTES UINT64_C(4096)
/* A longer way to the next symbol is a hole, such as a list that was cut or filtered has. */
#define LONGEST_FUNCTION (UINT64_C(1024) * 1024)

/* The type of an entry that names nothing, but ends the function before it. */
#define TYPE_UNKNOWN '?'

struct entry {
    uint64_t address;
    const char *name, *module;
    char type;
};

/* A recorder keeps a hundred thousand of these, so they are half the size of an entry. */
struct stored_entry {
    uint64_t address;
    uint32_t type_and_name, module; /* Offsets in `text`; 0 is no module's. */
};

struct kallsyms {
    byte_buffer text; /* What is needed of the list, written over the list itself. */
    VEC(struct stored_entry) entries; /* By address. */
    bool is_cut_short;
};

static struct entry entry_of(const struct kallsyms *kallsyms, const struct stored_entry *stored)
{
    const char *text = (const char *)kallsyms->text.items;
    return (struct entry){stored->address, text + stored->type_and_name + 1,
                          stored->module ? text + stored->module : NULL,
                          text[stored->type_and_name]};
}

static bool is_code(const struct entry *entry)
{
    return entry->type == 't' || entry->type == 'T' || entry->type == 'w' || entry->type == 'W';
}

/* The linker's marks for the bounds of sections, which are listed as code. */
static bool is_boundary(const struct entry *entry)
{
    const char *name = entry->name;
    return text_equals(name, "_etext") || text_equals(name, "_einittext") ||
           text_equals(name, "__init_end") ||
           (text_starts_with(name, "__") && text_ends_with(name, "_text_end"));
}

/* Of names for one address, perf shows the strong, global, least underscored and longest. */
static bool is_better_alias(const struct entry *a, const struct entry *b)
{
    const int ranks[] = {
        COMPARE(is_code(a), is_code(b)),
        COMPARE(is_boundary(b), is_boundary(a)),
        COMPARE(b->type == 'W' || b->type == 'w', a->type == 'W' || a->type == 'w'),
        COMPARE(a->type == 'T', b->type == 'T'),
        COMPARE(strspn(b->name, "_"), strspn(a->name, "_")),
        COMPARE(strlen(a->name), strlen(b->name)),
    };
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        if (ranks[i])
            return ranks[i] > 0;
    return false;
}

static int compare_entries(const void *left, const void *right)
{
    const struct stored_entry *a = left, *b = right;
    /* This keeps the file's order. */
    return a->address != b->address ? COMPARE(a->address, b->address)
                                    : COMPARE(a->type_and_name, b->type_and_name);
}

/* The kernel's own part is in order, and only the few modules and BPF programs after it are not. */
static void sort_entries(struct kallsyms *kallsyms)
{
    struct stored_entry *entries = kallsyms->entries.items;
    const size_t count = kallsyms->entries.count;
    size_t first_misplaced = count;
    uint64_t lowest_after = UINT64_MAX;
    for (size_t i = count; i-- > 0;) {
        if (entries[i].address > lowest_after)
            first_misplaced = i;
        lowest_after = MIN_OF(lowest_after, entries[i].address);
    }
    qsort(entries + first_misplaced, count - first_misplaced, sizeof *entries, compare_entries);
}

static bool parse_line(char *line, struct entry *entry)
{
    const char *address = lines_cut_word(&line);
    const char *type = lines_cut_word(&line);
    *entry = (struct entry){.name = lines_cut_word(&line), .type = type[0]};
    if (line[0] == '[') {
        line[strcspn(line, "]")] = '\0';
        entry->module = line + 1;
    }
    return text_parse_hex(address, &entry->address) && type[0] && !type[1] && entry->name[0] &&
           !symbol_name_is_mapping_mark(entry->name);
}

/* Returns its offset. The word is further on in the same text. */
static uint32_t move_word_back(byte_buffer *text, const char *word)
{
    const size_t offset = text->count, size = strlen(word) + 1;
    memmove(text->items + offset, word, size);
    text->count += size;
    return (uint32_t)offset;
}

/* An entry takes less of the text than its line did, so nothing unread is overwritten. */
static void store(struct kallsyms *kallsyms, const struct entry *entry)
{
    byte_buffer *text = &kallsyms->text;
    struct stored_entry stored = {entry->address, (uint32_t)text->count};
    text->items[text->count++] = (uint8_t)entry->type;
    move_word_back(text, entry->name);
    if (entry->module)
        stored.module = move_word_back(text, entry->module);
    vec_push(&kallsyms->entries, stored);
}

static bool same_module(const struct entry *a, const struct entry *b)
{
    return a->module && b->module ? text_equals(a->module, b->module) : a->module == b->module;
}

/* A module's list may be in no order, and then what is lost of it may lie inside any function. */
static void distrust_last_module(struct kallsyms *kallsyms)
{
    const struct stored_entry *entries = kallsyms->entries.items;
    size_t first = kallsyms->entries.count - 1;
    const struct entry last = entry_of(kallsyms, &entries[first]);
    bool is_sorted = true;
    for (; last.module && first > 0; first--) {
        const struct entry before = entry_of(kallsyms, &entries[first - 1]);
        if (!same_module(&before, &last))
            break;
        is_sorted &= before.address <= entries[first].address;
    }
    for (size_t i = first; !is_sorted && i < kallsyms->entries.count; i++)
        kallsyms->text.items[entries[i].type_and_name] = TYPE_UNKNOWN;
}

/* What is left of a line can only tell where the function before it ends. */
static void store_cut_line(struct kallsyms *kallsyms, char *line)
{
    kallsyms->is_cut_short = true;
    if (!kallsyms->entries.count)
        return;
    distrust_last_module(kallsyms);
    const uint64_t last = vec_last(&kallsyms->entries)->address;
    const char *word = lines_cut_word(&line);
    uint64_t address;
    if (!*line || !text_parse_hex(word, &address) || address <= last ||
        address - last > LONGEST_FUNCTION)
        address = last + 1;
    store(kallsyms, &(struct entry){address, "", .type = TYPE_UNKNOWN});
}

struct error *kallsyms_parse(const char *name, byte_buffer *text, struct kallsyms **kallsyms)
{
    AUTO(kallsyms_destroy) struct kallsyms *parsed = NEW(struct kallsyms);
    parsed->text = *text;
    *text = (byte_buffer){0};
    bool has_symbols = false, has_addresses = false;
    struct lines lines = lines_over(&parsed->text);
    const char *unended = lines_unended_part(&lines);
    parsed->text.count = 0;
    for (char *line; (line = lines_next(&lines));) {
        /* A module's closing bracket shows that only the newline is gone. */
        if (line >= unended && !text_ends_with(line, "]")) {
            store_cut_line(parsed, line);
            break;
        }
        struct entry entry;
        if (!parse_line(line, &entry))
            continue;
        has_symbols = true;
        has_addresses |= entry.address && is_code(&entry);
        store(parsed, &entry);
    }
    if (!has_symbols)
        return error_hint(error_new(ERROR_INPUT, "%s has no kernel symbols in it", name),
                          "on the device, as root: cat /proc/kallsyms > kallsyms");
    if (!has_addresses)
        return error_hint(
            error_new(ERROR_INPUT, "every address in %s is zero: the kernel hid them", name),
            "read /proc/kallsyms as root (CAP_SYSLOG; in Docker, add --cap-add SYSLOG), with "
            "kernel.kptr_restrict below 2");
    parsed->text.capacity = parsed->text.count;
    parsed->text.items = xreallocarray(parsed->text.items, parsed->text.count, 1);
    sort_entries(parsed);
    *kallsyms = TAKE(parsed);
    return NULL;
}

struct error *kallsyms_load(const char *path, struct kallsyms **kallsyms)
{
    AUTO(source_destroy) struct source *source = NULL;
    AUTO_VEC byte_buffer text = {0};
    TRY(source_open(path, &source));
    TRY(source_read_all(source, LIMIT_TEXT_BYTES, &text));
    return kallsyms_parse(source_name(source), &text, kallsyms);
}

/* The list gives no sizes, so the last function before a hole is trusted for a page or so. */
static uint64_t end_of(const struct entry *entry, const struct entry *next)
{
    if (next && same_module(entry, next) && next->address - entry->address <= LONGEST_FUNCTION)
        return next->address;
    const uint64_t guess = MIN_OF(entry->address, UINT64_MAX - PAGE_BYTES) + PAGE_BYTES;
    return next ? MIN_OF(guess, next->address) : guess;
}

bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol)
{
    const struct stored_entry *entries = kallsyms->entries.items;
    const size_t count = vec_count_up_to(&kallsyms->entries, address, address);
    if (!count)
        return false;
    struct entry best = entry_of(kallsyms, &entries[count - 1]);
    for (size_t i = count - 1; i-- > 0 && entries[i].address == best.address;) {
        const struct entry alias = entry_of(kallsyms, &entries[i]);
        if (!is_better_alias(&best, &alias))
            best = alias;
    }
    const bool is_last = count == kallsyms->entries.count;
    const struct entry next = is_last ? best : entry_of(kallsyms, &entries[count]);
    const uint64_t end = end_of(&best, is_last ? NULL : &next);
    *symbol = (struct kernel_symbol){best.address, end, best.name, best.module};
    return is_code(&best) && !is_boundary(&best) && address < end;
}

uint64_t kallsyms_address_of(const struct kallsyms *kallsyms, const char *name)
{
    vec_each (stored, &kallsyms->entries) {
        const struct entry entry = entry_of(kallsyms, stored);
        if (!entry.module && text_equals(entry.name, name))
            return entry.address;
    }
    return 0;
}

uint64_t kallsyms_module_start(const struct kallsyms *kallsyms, const char *module)
{
    vec_each (stored, &kallsyms->entries) {
        const struct entry entry = entry_of(kallsyms, stored);
        if (entry.module && is_code(&entry) && text_equals(entry.module, module))
            return entry.address;
    }
    return 0;
}

bool kallsyms_is_cut_short(const struct kallsyms *kallsyms)
{
    return kallsyms->is_cut_short;
}

size_t kallsyms_count(const struct kallsyms *kallsyms)
{
    return kallsyms->entries.count;
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    vec_free(&kallsyms->text);
    vec_free(&kallsyms->entries);
    free(kallsyms);
}

char *kernel_module_name(const char *path)
{
    const char *base = path_base_name(path) + (path[0] == '[');
    char *name = xstrndup(base, strcspn(base, ".]"));
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

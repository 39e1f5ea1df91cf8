#include "converter/export/script_text.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

#define PENDING_BYTES (256 * KIB)
/* More than a heading's numbers can take. */
#define NUMBERS_BYTES 128
#define UNKNOWN "[unknown]"

struct printed_location {
    const char *lines; /* NULL until it is first used. */
    size_t length;
    bool lacks_pid; /* It stops inside "(/tmp/perf-PID.map)", since processes share locations. */
};

struct printed_mapping {
    const char *binary; /* NULL until it is first used. */
    enum code_kind kind;
    uint64_t bias; /* perf prints offsets in files. */
};

const char *script_text_word(struct script_text *text, const char *name)
{
    char *word = map_get(&text->words, (uintptr_t)name);
    if (word)
        return word;
    AUTO_FREE char *printable = text_printable(*name ? name : UNKNOWN);
    /* Readers would take the line for a comment, or for a frame. */
    word = strchr("# ", *printable) ? xasprintf("\\x%02x%s", *printable, printable + 1)
                                    : TAKE(printable);
    /* PerfView takes the first number with a slash for PID/TID. */
    for (char *at = word; text->is_for_perfview && (at = strchr(at, '/'));)
        *at = '_';
    map_put(&text->words, (uintptr_t)name, word);
    return word;
}

/* PerfView finds the binary at a line's last bracket. */
static const struct printed_mapping *print_mapping(struct script_text *text, mapping_id id)
{
    struct printed_mapping *printed = &text->mappings[id];
    if (printed->binary)
        return printed;
    const struct pprof_mapping *mapping = profile_mapping(text->profile, id);
    const char *path = profile_text(text->profile, mapping ? mapping->file : 0);
    printed->kind = code_kind_of(path);
    AUTO_FREE char *binary = text_printable(printed->kind == CODE_KERNEL ? KERNEL_MAPPING_PREFIX
                                            : *path                      ? path
                                                                         : UNKNOWN);
    for (char *at = binary; text->is_for_perfview && (at = strpbrk(at, "()"));)
        *at = '_';
    printed->binary = arena_text(&text->lines, binary, strlen(binary));
    if (mapping && (printed->kind == CODE_FILE || printed->kind == CODE_VDSO))
        printed->bias = mapping->start - mapping->file_offset;
    return printed;
}

/* PerfView strips the brackets around a name, and fails if nothing is left. */
static const char *print_name(struct script_text *text, string_id id)
{
    if (!id || text->names[id])
        return id ? text->names[id] : UNKNOWN;
    const char *name = profile_text(text->profile, id);
    const char *end = name + pool_length(&text->profile->strings, id);
    const char *quote = name + strspn(name, "[]() ") == end ? "'" : "";
    AUTO_VEC byte_buffer whole = {0};
    for (const char *piece = name; piece <= end; piece += strlen(piece) + 1) {
        AUTO_FREE char *printable = text_printable(piece);
        buffer_print(&whole, piece == name ? quote : "\\x00");
        buffer_print(&whole, printable);
    }
    buffer_print(&whole, quote);
    const char *printed = buffer_text(&whole);
    return text->names[id] = arena_text(&text->lines, printed, whole.count);
}

/*
 * printf would take a third of the whole export's time. These write backwards from `end`, and
 * return where they have got to.
 */
static inline char *put_number(char *end, uint64_t number, unsigned base, int width, char padding)
{
    const char *start = end - width;
    do
        *--end = "0123456789abcdef"[number % base];
    while (number /= base);
    while (end > start)
        *--end = padding;
    return end;
}

static inline char *put_text(char *end, const char *text)
{
    for (size_t i = strlen(text); i-- > 0;)
        *--end = text[i];
    return end;
}

/* From a perf map, PerfView reads "void [Assembly] Type::Method()" as module and method. */
static bool is_shown_in_map(const struct script_text *text, enum code_kind kind, const char *name)
{
    return kind == CODE_ANONYMOUS && (!text->is_for_perfview || strstr(name, "] "));
}

static string_id name_of_line(const struct profile *profile, const struct pprof_location *location,
                              uint32_t position)
{
    const struct pprof_function *function = profile_function(
        profile, position < location->line_count ? location->lines[position].function : 0);
    return !function ? 0 : function->name ? function->name : function->system_name;
}

static struct printed_location print_location(struct script_text *text, location_id id)
{
    const struct pprof_location *location = profile_location(text->profile, id);
    const struct printed_mapping *mapping = print_mapping(text, location->mapping);
    char address[] = "\t0123456789abcdef ";
    put_number(address + strlen(address) - 1, location->address - mapping->bias, 16, 16, ' ');
    byte_buffer *lines = &text->scratch;
    lines->count = 0;
    bool lacks_pid = false;
    for (uint32_t i = 0; i < MAX_OF(location->line_count, 1); i++) {
        const char *name = print_name(text, name_of_line(text->profile, location, i));
        const bool is_outermost = i + 1 >= location->line_count;
        lacks_pid = is_outermost && is_shown_in_map(text, mapping->kind, name);
        buffer_print(lines, address);
        buffer_print(lines, name);
        buffer_print(lines, lacks_pid ? " (/tmp/perf-" : " (");
        if (lacks_pid)
            break;
        buffer_print(lines, is_outermost || text->is_for_perfview ? mapping->binary : "inlined");
        buffer_print(lines, ")\n");
    }
    return (struct printed_location){arena_copy(&text->lines, lines->items, lines->count),
                                     lines->count, lacks_pid};
}

static void append_heading(byte_buffer *line, const struct script_heading *heading)
{
    char numbers[NUMBERS_BYTES], *const end = numbers + sizeof numbers;
    char *at = put_number(put_text(end, " "), heading->period, 10, 10, ' ');
    at = put_number(put_text(at, ": "), heading->time % NANOS_PER_SECOND / 1000, 10, 6, '0');
    at = put_number(put_text(at, "."), heading->time / NANOS_PER_SECOND, 10, 5, ' ');
    if (heading->has_cpu)
        at = put_text(put_number(put_text(at, "] "), heading->cpu, 10, 3, '0'), "[");
    at = put_text(at, " ");
    /* The thread's ID is padded on the right. */
    for (uint32_t least = 10; least <= 10000; least *= 10)
        at = put_text(at, heading->tid < least ? " " : "");
    at = put_number(at, heading->tid, 10, 0, ' ');
    at = put_text(put_number(put_text(at, "/"), heading->pid, 10, 5, ' '), " ");
    buffer_print(line, heading->name);
    buffer_append(line, at, (size_t)(end - at));
    buffer_print(line, heading->event);
    buffer_print(line, ": \n");
}

static void flush(struct script_text *text)
{
    if (text->pending.count)
        output_write(text->output, text->pending.items, text->pending.count);
    text->pending.count = 0;
}

void script_text_write(struct script_text *text, const struct script_heading *heading,
                       const location_id *stack, size_t depth)
{
    if (!text->locations) {
        text->locations = xcalloc(text->profile->locations.count + 1, sizeof *text->locations);
        text->mappings = xcalloc(text->profile->mappings.count + 1, sizeof *text->mappings);
        text->names = xcalloc(pool_count(&text->profile->strings), sizeof *text->names);
    }
    /* Nearly every look-up misses the cache, so they start together. */
    for (size_t i = 0; i < depth; i++)
        __builtin_prefetch(text->locations[stack[i]].lines);
    append_heading(&text->pending, heading);
    for (size_t i = 0; i < depth; i++) {
        struct printed_location *printed = &text->locations[stack[i]];
        if (!printed->lines)
            *printed = print_location(text, stack[i]);
        vec_append(&text->pending, printed->lines, printed->length);
        if (printed->lacks_pid)
            buffer_printf(&text->pending, "%" PRIu32 ".map)\n", heading->pid);
        if (text->pending.count >= PENDING_BYTES)
            flush(text);
    }
    vec_push(&text->pending, '\n');
    if (text->pending.count >= PENDING_BYTES)
        flush(text);
}

void script_text_deinit(struct script_text *text)
{
    flush(text);
    free(text->locations);
    arena_deinit(&text->lines);
    free(text->mappings);
    free(text->names);
    vec_free(&text->scratch);
    map_each (entry, &text->words)
        free(entry->value);
    map_deinit(&text->words);
    vec_free(&text->pending);
}

#include "converter/export/script_text.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

#define PENDING_BYTES (256 * KIB)
#define UNKNOWN "[unknown]"

struct printed_location {
    const char *lines; /* NULL until it is first used. */
    size_t length;
    bool lacks_pid; /* It stops inside "(/tmp/perf-PID.map)", since processes share locations. */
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

static uint64_t shown_address(const struct profile *profile, const struct pprof_location *location,
                              enum code_kind kind)
{
    const struct pprof_mapping *mapping = profile_mapping(profile, location->mapping);
    return mapping && (kind == CODE_FILE || kind == CODE_VDSO)
               ? location->address - mapping->start + mapping->file_offset
               : location->address;
}

/* PerfView finds the binary at a line's last bracket. The caller frees it. */
static char *shown_binary(const struct script_text *text, const char *path, enum code_kind kind)
{
    char *binary = text_printable(kind == CODE_KERNEL ? KERNEL_MAPPING_PREFIX
                                  : *path             ? path
                                                      : UNKNOWN);
    for (char *at = binary; text->is_for_perfview && (at = strpbrk(at, "()"));)
        *at = '_';
    return binary;
}

/* PerfView strips the brackets around a name, and fails if nothing is left. The caller frees it. */
static char *shown_name(const struct script_text *text, const struct code_function *function)
{
    const char *name = code_text(&text->code, function->name);
    if (function->kind == FUNCTION_UNNAMED)
        return xstrdup(UNKNOWN);
    return name[strspn(name, "[]() ")] ? text_printable(name) : xasprintf("'%s'", name);
}

/* From a perf map, PerfView reads "void [Assembly] Type::Method()" as module and method. */
static bool is_shown_in_map(const struct script_text *text, enum code_kind kind, const char *name)
{
    return kind == CODE_ANONYMOUS && (!text->is_for_perfview || strstr(name, "] "));
}

static struct printed_location print_location(struct script_text *text, location_id id)
{
    const struct pprof_location *location = profile_location(text->profile, id);
    const char *path = export_path_of(text->profile, location);
    const enum code_kind kind = code_kind_of(path);
    AUTO_FREE char *binary = shown_binary(text, path, kind);
    AUTO_VEC code_frame_list frames = {0};
    code_add_location(&text->code, &text->code_source, location, &frames);
    AUTO_VEC byte_buffer lines = {0};
    bool lacks_pid = false;
    vec_each (frame, &frames) {
        AUTO_FREE char *name = shown_name(text, code_function_at(&text->code, *frame));
        const bool is_outermost = frame == vec_last(&frames);
        buffer_printf(&lines, "\t%16" PRIx64 " %s (", shown_address(text->profile, location, kind),
                      name);
        lacks_pid = is_outermost && is_shown_in_map(text, kind, name);
        if (lacks_pid)
            buffer_print(&lines, "/tmp/perf-");
        else
            buffer_printf(&lines, "%s)\n",
                          is_outermost || text->is_for_perfview ? binary : "inlined");
    }
    return (struct printed_location){arena_copy(&text->lines, lines.items, lines.count),
                                     lines.count, lacks_pid};
}

/* printf would take a third of the whole export's time. A negative width pads on the right. */
static void append_number(byte_buffer *line, uint64_t number, int width, char padding)
{
    char digits[sizeof "18446744073709551615"];
    int count = 0;
    do
        digits[sizeof digits - (size_t)++count] = (char)('0' + number % 10);
    while (number /= 10);
    for (int i = count; i < width; i++)
        vec_push(line, (uint8_t)padding);
    vec_append(line, digits + sizeof digits - count, (size_t)count);
    for (int i = count; i < -width; i++)
        vec_push(line, (uint8_t)padding);
}

static void append_heading(byte_buffer *line, const struct script_heading *heading)
{
    buffer_print(line, heading->name);
    vec_push(line, ' ');
    append_number(line, heading->pid, 5, ' ');
    vec_push(line, '/');
    append_number(line, heading->tid, -5, ' ');
    if (heading->has_cpu) {
        buffer_print(line, " [");
        append_number(line, heading->cpu, 3, '0');
        vec_push(line, ']');
    }
    vec_push(line, ' ');
    append_number(line, heading->time / NANOS_PER_SECOND, 5, ' ');
    vec_push(line, '.');
    append_number(line, heading->time % NANOS_PER_SECOND / 1000, 6, '0');
    buffer_print(line, ": ");
    append_number(line, heading->period, 10, ' ');
    vec_push(line, ' ');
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
        text->code_source.profile = text->profile;
        text->code.matching = MATCH_BY_ADDRESS;
    }
    append_heading(&text->pending, heading);
    for (size_t i = 0; i < depth; i++) {
        struct printed_location *printed = &text->locations[stack[i]];
        if (!printed->lines)
            *printed = print_location(text, stack[i]);
        vec_append(&text->pending, printed->lines, printed->length);
        if (printed->lacks_pid) {
            append_number(&text->pending, heading->pid, 0, ' ');
            buffer_print(&text->pending, ".map)\n");
        }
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
    code_index_deinit(&text->code);
    code_source_deinit(&text->code_source);
    map_each (entry, &text->words)
        free(entry->value);
    map_deinit(&text->words);
    vec_free(&text->pending);
}

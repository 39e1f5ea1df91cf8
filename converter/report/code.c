#include "converter/report/code.h"

#include <inttypes.h>

#include "converter/report/stable_name.h"
#include "lib/base/text.h"
#include "lib/profile/conventions.h"

#define LONGEST_BINARY_NAME 255

static routine_id intern_routine(struct code_index *code, struct routine routine)
{
    const bool binary_matters = code->matching == MATCH_WITHIN_BUILD;
    const uint32_t hash = hash_pair(routine.name, binary_matters ? routine.binary : 0);
    table_each_match (id, &code->routine_index, hash) {
        struct routine *known = &code->routines.items[id];
        if (known->name != routine.name || known->kind != routine.kind ||
            known->is_in_kernel != routine.is_in_kernel ||
            (binary_matters && known->binary != routine.binary))
            continue;
        known->is_always_inlined &= routine.is_always_inlined;
        known->file = known->file ? known->file : routine.file;
        return id;
    }
    table_add(&code->routine_index, hash, code->routines.count);
    vec_push(&code->routines, routine);
    return (routine_id)code->routines.count - 1;
}

static site_id intern_site(struct code_index *code, struct routine routine, int64_t line)
{
    const struct site site = {intern_routine(code, routine), routine.file, line,
                              routine.is_always_inlined};
    const uint32_t hash = hash_pair((uint64_t)site.routine << 32 | site.file, (uint64_t)line);
    table_each_match (id, &code->site_index, hash) {
        const struct site *known = &code->sites.items[id];
        if (known->routine == site.routine && known->file == site.file &&
            known->line == site.line && known->is_inlined == site.is_inlined)
            return id;
    }
    table_add(&code->site_index, hash, code->sites.count);
    vec_push(&code->sites, site);
    return (site_id)code->sites.count - 1;
}

/* A NUL is spelled out, so that the rest of the text is not lost. The caller frees it. */
static char *whole_text(const struct profile *profile, string_id id)
{
    const char *text = profile_text(profile, id);
    const char *end = text + pool_length(&profile->strings, id);
    byte_buffer whole = {0};
    for (const char *piece = text; piece <= end; piece += strlen(piece) + 1)
        buffer_printf(&whole, "%s%s", piece == text ? "" : "\\x00", piece);
    return buffer_take_text(&whole);
}

static string_id import_text(struct code_index *code, const struct profile *profile, string_id id,
                             bool is_stabilized, string_id **imported)
{
    if (!*imported)
        *imported = xcalloc(pool_count(&profile->strings), sizeof **imported);
    if (id && !(*imported)[id]) {
        AUTO_FREE char *text = whole_text(profile, id);
        (*imported)[id] = pool_intern_bytes(
            &code->strings, text, is_stabilized ? stable_name_length(text) : strlen(text));
    }
    return (*imported)[id];
}

static struct routine routine_in(struct code_index *code, const struct profile *profile,
                                 const struct mapping *mapping)
{
    const char *path = mapping ? profile_text(profile, mapping->file) : "";
    const enum code_kind kind = code_kind_of(path);
    const char *binary = kind == CODE_KERNEL ? "[kernel]" : path_base_name(path);
    return (struct routine){
        .binary = pool_intern_bytes(&code->strings, binary, strnlen(binary, LONGEST_BINARY_NAME)),
        .is_in_kernel = code_is_in_host_kernel(kind),
    };
}

/* The kernel's mapping has an address for its file offset, and generated code has no file. */
static uint64_t offset_of(const struct profile *profile, const struct location *location)
{
    const struct mapping *mapping = profile_mapping(profile, location->mapping);
    if (!mapping || !mapping->file)
        return location->address;
    switch (code_kind_of(profile_text(profile, mapping->file))) {
    case CODE_KERNEL:
        return location->address - (mapping->file_offset ? mapping->file_offset : mapping->start);
    case CODE_ANONYMOUS:
        return location->address - mapping->start;
    default:
        return location->address - mapping->start + mapping->file_offset;
    }
}

static site_id unnamed_site(struct code_index *code, const struct profile *profile,
                            const struct location *location, struct routine routine)
{
    const char *binary = routine.binary ? code_text(code, routine.binary) : "[unknown]";
    AUTO_FREE char *name =
        code->matching == MATCH_ACROSS_BUILDS
            ? xasprintf("%.*s (unnamed)", (int)stable_binary_length(binary), binary)
            : xasprintf("%s+0x%" PRIx64, binary, offset_of(profile, location));
    routine.name = pool_intern(&code->strings, name);
    routine.kind = ROUTINE_UNNAMED;
    return intern_site(code, routine, 0);
}

void code_add_location(struct code_index *code, struct code_source *source,
                       const struct location *location, site_list *sites)
{
    const struct profile *profile = source->profile;
    struct routine routine = routine_in(code, profile, profile_mapping(profile, location->mapping));
    if (!profile_location_is_named(profile, location)) {
        vec_push(sites, unnamed_site(code, profile, location, routine));
        return;
    }
    if (profile_location_is_marker(profile, location, FRAME_LOST))
        routine.kind = ROUTINE_LOST;
    if (profile_location_is_marker(profile, location, FRAME_TRUNCATED))
        routine.kind = ROUTINE_TRUNCATED;
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct function *function = profile_function(profile, location->lines[i].function);
        if (!function || (!function->name && !function->system_name))
            continue;
        const bool is_stabilized = code->matching == MATCH_ACROSS_BUILDS &&
                                   stable_name_applies(profile_text(profile, function->file));
        routine.name =
            import_text(code, profile, function->name ? function->name : function->system_name,
                        is_stabilized, is_stabilized ? &source->stable_names : &source->texts);
        routine.file = import_text(code, profile, function->file, false, &source->texts);
        routine.is_always_inlined = i + 1 < location->line_count;
        vec_push(sites, intern_site(code, routine, location->lines[i].line));
    }
}

site_id code_add_empty_stack(struct code_index *code)
{
    const struct routine routine = {.name = pool_intern(&code->strings, "[no stack]"),
                                    .kind = ROUTINE_UNNAMED};
    return intern_site(code, routine, 0);
}

int code_compare_routines(const struct code_index *code, routine_id a, routine_id b)
{
    const struct routine *first = &code->routines.items[a], *second = &code->routines.items[b];
    int order = strcmp(code_text(code, first->name), code_text(code, second->name));
    if (!order)
        order = strcmp(code_text(code, first->binary), code_text(code, second->binary));
    return order ? order : COMPARE(a, b);
}

void code_source_deinit(struct code_source *source)
{
    free(source->texts);
    free(source->stable_names);
}

void code_index_deinit(struct code_index *code)
{
    pool_deinit(&code->strings);
    vec_free(&code->routines);
    vec_free(&code->sites);
    table_deinit(&code->routine_index);
    table_deinit(&code->site_index);
}

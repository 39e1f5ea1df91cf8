#include "converter/report/code.h"

#include <inttypes.h>

#include "converter/report/stable_name.h"
#include "lib/base/text.h"
#include "lib/profile/conventions.h"

#define LONGEST_BINARY_NAME 255

code_function_id code_intern_function(struct code_index *code, struct code_function function)
{
    const bool binary_matters = code->matching != MATCH_ACROSS_BUILDS;
    const uint32_t hash = hash_pair(function.name, binary_matters ? function.binary : 0);
    table_each_match (id, &code->function_index, hash) {
        struct code_function *known = &code->functions.items[id];
        if (known->name != function.name || known->kind != function.kind ||
            known->is_in_kernel != function.is_in_kernel ||
            (binary_matters && (known->binary != function.binary ||
                                (function.is_script && known->file != function.file))))
            continue;
        known->is_always_inlined &= function.is_always_inlined;
        known->file = known->file ? known->file : function.file;
        return id;
    }
    table_add(&code->function_index, hash, code->functions.count);
    vec_push(&code->functions, function);
    return (code_function_id)code->functions.count - 1;
}

static code_frame_id intern_known_frame(struct code_index *code, struct code_frame frame)
{
    const uint32_t hash =
        hash_pair((uint64_t)frame.function << 32 | frame.file, (uint64_t)frame.line);
    table_each_match (id, &code->frame_index, hash) {
        const struct code_frame *known = &code->frames.items[id];
        if (known->function == frame.function && known->file == frame.file &&
            known->line == frame.line && known->is_inlined == frame.is_inlined)
            return id;
    }
    table_add(&code->frame_index, hash, code->frames.count);
    vec_push(&code->frames, frame);
    return (code_frame_id)code->frames.count - 1;
}

static code_frame_id intern_frame(struct code_index *code, struct code_function function)
{
    return intern_known_frame(
        code, (struct code_frame){code_intern_function(code, function), function.file});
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
                             string_id **imported)
{
    if (!*imported)
        *imported = xcalloc(pool_count(&profile->strings), sizeof **imported);
    if (id && !(*imported)[id]) {
        AUTO_FREE char *text = whole_text(profile, id);
        (*imported)[id] = pool_intern(&code->strings, text);
    }
    return (*imported)[id];
}

static const char *binary_name(const char *path)
{
    return code_kind_of(path) == CODE_KERNEL ? "[kernel]" : path_base_name(path);
}

static string_id import_name(struct code_index *code, struct code_source *source, function_id id)
{
    const struct profile *profile = source->profile;
    if (code->matching == MATCH_ACROSS_BUILDS && !source->stable_names)
        source->stable_names = closures_name_functions(&code->closures, profile, &code->strings);
    if (source->stable_names && source->stable_names[id])
        return source->stable_names[id];
    const struct pprof_function *given = profile_function(profile, id);
    return import_text(code, profile, given->name ? given->name : given->system_name,
                       &source->texts);
}

static struct code_function function_in(struct code_index *code, const struct profile *profile,
                                        const struct pprof_mapping *mapping)
{
    const char *path = mapping ? profile_text(profile, mapping->file) : "";
    const enum code_kind kind = code_kind_of(path);
    const char *binary = binary_name(path);
    return (struct code_function){
        .binary = pool_intern_bytes(&code->strings, binary, strnlen(binary, LONGEST_BINARY_NAME)),
        .is_in_kernel = code_is_in_host_kernel(kind),
        .is_script = kind == CODE_SCRIPT,
    };
}

/* The kernel's mapping has an address for its file offset, and generated code has no file. */
static uint64_t offset_of(const struct profile *profile, const struct pprof_location *location)
{
    const struct pprof_mapping *mapping = profile_mapping(profile, location->mapping);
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

char *code_describe_place(struct code_source *source, const struct pprof_location *location,
                          bool is_exact)
{
    const struct profile *profile = source->profile;
    const struct pprof_mapping *mapping = profile_mapping(profile, location->mapping);
    const char *binary = mapping ? binary_name(profile_text(profile, mapping->file)) : "";
    const uint64_t offset = offset_of(profile, location);
    if (!is_exact && !source->bounds.key_of_mapping)
        source->bounds = function_bounds_of(profile);
    return xasprintf("%.*s+0x%" PRIx64, LONGEST_BINARY_NAME, *binary ? binary : "[unknown]",
                     is_exact ? offset
                              : function_bounds_start(&source->bounds, location->mapping, offset));
}

static code_frame_id unnamed_frame(struct code_index *code, struct code_source *source,
                                   const struct pprof_location *location,
                                   struct code_function function)
{
    const char *binary = function.binary ? code_text(code, function.binary) : "[unknown]";
    AUTO_FREE char *name =
        code->matching == MATCH_ACROSS_BUILDS
            ? xasprintf("%.*s (unnamed)", (int)stable_binary_length(binary), binary)
            : code_describe_place(source, location, code->matching == MATCH_BY_ADDRESS);
    function.name = pool_intern(&code->strings, name);
    function.kind = FUNCTION_UNNAMED;
    return intern_frame(code, function);
}

static struct code_function function_in_mapping(struct code_index *code, struct code_source *source,
                                                mapping_id id)
{
    const struct profile *profile = source->profile;
    if (!source->in_mappings)
        source->in_mappings = xcalloc(profile->mappings.count + 1, sizeof *source->in_mappings);
    if (!source->in_mappings[id].binary)
        source->in_mappings[id] = function_in(code, profile, profile_mapping(profile, id));
    return source->in_mappings[id];
}

/* What one of the profile's functions came to, in the mapping where it was last seen. */
struct known_function {
    mapping_id mapping;
    code_function_id id;
    string_id file;
};

static code_frame_id named_frame(struct code_index *code, struct code_source *source,
                                 mapping_id mapping, struct code_function function,
                                 const struct pprof_line *line)
{
    const struct profile *profile = source->profile;
    if (!source->functions)
        source->functions = xcalloc(profile->functions.count + 1, sizeof *source->functions);
    struct known_function *known = &source->functions[line->function];
    if (!mapping || known->mapping != mapping) {
        function.name = import_name(code, source, line->function);
        function.file = import_text(code, profile, profile_function(profile, line->function)->file,
                                    &source->texts);
        *known =
            (struct known_function){mapping, code_intern_function(code, function), function.file};
    }
    code->functions.items[known->id].is_always_inlined &= function.is_always_inlined;
    return intern_known_frame(
        code, (struct code_frame){known->id, known->file, line->line, function.is_always_inlined});
}

void code_add_location(struct code_index *code, struct code_source *source,
                       const struct pprof_location *location, code_frame_list *frames)
{
    const struct profile *profile = source->profile;
    struct code_function function = function_in_mapping(code, source, location->mapping);
    if (!profile_location_is_named(profile, location)) {
        vec_push(frames, unnamed_frame(code, source, location, function));
        return;
    }
    if (profile_location_is_marker(profile, location, FRAME_LOST))
        function.kind = FUNCTION_LOST;
    if (profile_location_is_marker(profile, location, FRAME_TRUNCATED))
        function.kind = FUNCTION_TRUNCATED;
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct pprof_function *given = profile_function(profile, location->lines[i].function);
        if (!given || (!given->name && !given->system_name))
            continue;
        function.is_always_inlined = i + 1 < location->line_count;
        vec_push(frames,
                 named_frame(code, source, location->mapping, function, &location->lines[i]));
    }
}

code_frame_id code_add_empty_stack(struct code_index *code)
{
    const struct code_function function = {.name = pool_intern(&code->strings, "[no stack]"),
                                           .kind = FUNCTION_UNNAMED};
    return intern_frame(code, function);
}

int code_compare_functions(const struct code_index *code, code_function_id a, code_function_id b)
{
    const struct code_function *first = &code->functions.items[a],
                               *second = &code->functions.items[b];
    int order = strcmp(code_text(code, first->name), code_text(code, second->name));
    if (!order)
        order = strcmp(code_text(code, first->binary), code_text(code, second->binary));
    return order ? order : COMPARE(a, b);
}

void code_update_closure_names(struct code_index *code)
{
    AUTO_FREE string_id *latest = closures_latest_names(&code->closures, &code->strings);
    vec_each (function, &code->functions)
        if (latest[function->name])
            function->name = latest[function->name];
}

void code_source_deinit(struct code_source *source)
{
    function_bounds_deinit(&source->bounds);
    free(source->texts);
    free(source->in_mappings);
    free(source->functions);
    free(source->stable_names);
}

void code_index_deinit(struct code_index *code)
{
    pool_deinit(&code->strings);
    vec_free(&code->functions);
    vec_free(&code->frames);
    table_deinit(&code->function_index);
    table_deinit(&code->frame_index);
    closures_deinit(&code->closures);
}

#include "converter/export/otlp_dictionary.h"

#include "lib/base/text.h"

#define GO_ID_PREFIX "go:"

struct frame_type_rule {
    const char *mark, *type;
};

char *otlp_keep_text(struct otlp_dictionary *dictionary, const char *text)
{
    AUTO_FREE char *valid = text_to_utf8(text, strlen(text));
    return arena_copy(&dictionary->arena, valid, strlen(valid) + 1);
}

Otlp__Value *otlp_keep_value(struct otlp_dictionary *dictionary, const char *text, int64_t number)
{
    Otlp__Value value = OTLP__VALUE__INIT;
    value.kind_case = text ? OTLP__VALUE__KIND_TEXT : OTLP__VALUE__KIND_NUMBER;
    if (text)
        value.text = otlp_keep_text(dictionary, text);
    else
        value.number = number;
    return OTLP_KEEP(dictionary, value);
}

int32_t otlp_string(struct otlp_dictionary *dictionary, const char *text)
{
    AUTO_FREE char *valid = text_to_utf8(text, strlen(text));
    return (int32_t)pool_intern(&dictionary->strings, valid);
}

static int32_t profile_string_index(struct otlp_dictionary *dictionary, string_id id)
{
    return otlp_string(dictionary, profile_text(dictionary->profile, id));
}

/* If the message is new, it is copied, but not what it points to. */
static int32_t intern(struct otlp_dictionary *dictionary, struct otlp_table *table,
                      const ProtobufCMessage *message)
{
    vec_reserve(&dictionary->scratch, protobuf_c_message_get_packed_size(message) + 1);
    const size_t size = protobuf_c_message_pack(message, dictionary->scratch.items);
    const string_id index =
        pool_intern_bytes(&table->encodings, (const char *)dictionary->scratch.items, size);
    if (index == table->messages.count)
        vec_push(&table->messages,
                 arena_copy(&dictionary->arena, message, message->descriptor->sizeof_message));
    return (int32_t)index;
}

int32_t otlp_attribute(struct otlp_dictionary *dictionary, const char *key, Otlp__Value *value,
                       const char *unit)
{
    Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;
    attribute.key_index = otlp_string(dictionary, key);
    attribute.value = value;
    attribute.unit_index = otlp_string(dictionary, unit);
    return intern(dictionary, &dictionary->attributes, &attribute.base);
}

/* A list of one. */
static int32_t *keep_attribute(struct otlp_dictionary *dictionary, const char *key,
                               const char *text)
{
    int32_t index = otlp_attribute(dictionary, key, otlp_keep_value(dictionary, text, 0), "");
    return OTLP_KEEP(dictionary, index);
}

static int32_t add_mapping(struct otlp_dictionary *dictionary, const struct pprof_mapping *given)
{
    Otlp__Mapping mapping = OTLP__MAPPING__INIT;
    mapping.memory_start = given->start;
    mapping.memory_limit = given->limit;
    mapping.file_offset = given->file_offset;
    mapping.filename_index = profile_string_index(dictionary, given->file);
    SCOPED(pool_deinit) struct string_pool pool = {0};
    const struct binary_id id = binary_id_of_mapping(&dictionary->ids, given, &pool);
    if (id.gnu)
        mapping.attribute_indices =
            keep_attribute(dictionary, "process.executable.build_id.gnu", id.gnu);
    else if (id.fallback && text_starts_with(id.fallback, GO_ID_PREFIX))
        mapping.attribute_indices = keep_attribute(dictionary, "process.executable.build_id.go",
                                                   id.fallback + strlen(GO_ID_PREFIX));
    mapping.n_attribute_indices = mapping.attribute_indices != NULL;
    return intern(dictionary, &dictionary->mappings, &mapping.base);
}

static Otlp__Line *keep_line(struct otlp_dictionary *dictionary, const struct pprof_line *given)
{
    Otlp__Line line = OTLP__LINE__INIT;
    line.line = given->line;
    line.column = given->column;
    const struct pprof_function *named = profile_function(dictionary->profile, given->function);
    if (named) {
        Otlp__Function function = OTLP__FUNCTION__INIT;
        function.name_index = profile_string_index(dictionary, named->name);
        function.system_name_index = profile_string_index(dictionary, named->system_name);
        function.filename_index = profile_string_index(dictionary, named->file);
        function.start_line = named->start_line;
        line.function_index = intern(dictionary, &dictionary->functions, &function.base);
    }
    return OTLP_KEEP(dictionary, line);
}

/* Nothing says which runtime generated some code, unless the profile has only one. */
static const char *type_of_generated_code(const struct profile *profile)
{
    static const struct frame_type_rule runtimes[] = {
        {"libjvm.so", "jvm"}, {"libcoreclr.so", "dotnet"}, {"libnode.so", "v8js"}, {"node", "v8js"},
        {"beam.smp", "beam"}, {"libpython", "cpython"},    {"libart.so", "jvm"}};
    const char *type = NULL;
    vec_each (mapping, &profile->mappings) {
        const char *name = path_base_name(profile_text(profile, mapping->file));
        for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
            if (!text_starts_with(name, runtimes[i].mark) ||
                !strchr(".0123456789", name[strlen(runtimes[i].mark)]))
                continue;
            if (type && !text_equals(type, runtimes[i].type))
                return "native";
            type = runtimes[i].type;
        }
    }
    return type ? type : "native";
}

static const char *frame_type(const struct otlp_dictionary *dictionary,
                              const struct pprof_location *location)
{
    static const struct frame_type_rule scripts[] = {{"[python]", "cpython"}, {"[ruby]", "ruby"},
                                                     {"[php]", "php"},        {"[perl]", "perl"},
                                                     {"[node]", "v8js"},      {"[java]", "jvm"}};
    const struct profile *profile = dictionary->profile;
    const char *path = export_path_of(profile, location);
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        if (text_equals(path, scripts[i].mark))
            return scripts[i].type;
    const enum code_kind kind = code_kind_of(path);
    if (code_is_in_host_kernel(kind))
        return "kernel";
    if (kind == CODE_ANONYMOUS)
        return strstr(path, "doublemapper") ? "dotnet" : dictionary->generated_type;
    static const char *const android_bytecode[] = {".jar", ".dex", ".vdex", ".odex", ".oat"};
    for (size_t i = 0; i < COUNT_OF(android_bytecode); i++)
        if (text_ends_with(path, android_bytecode[i]))
            return "jvm";
    const struct pprof_function *function =
        profile_function(profile, location->line_count ? location->lines[0].function : 0);
    const char *file = profile_text(profile, function ? function->file : 0);
    return text_ends_with(file, ".go") ? "go" : text_ends_with(file, ".rs") ? "rust" : "native";
}

static int32_t add_location(struct otlp_dictionary *dictionary, const struct pprof_location *given)
{
    Otlp__Location location = OTLP__LOCATION__INIT;
    int32_t *mapping = &dictionary->of_mapping[given->mapping];
    if (given->mapping && !*mapping)
        *mapping = add_mapping(dictionary, profile_mapping(dictionary->profile, given->mapping));
    location.mapping_index = *mapping;
    location.address = given->address;
    AUTO_VEC VEC(void *) lines = {0};
    for (uint32_t i = 0; i < given->line_count; i++)
        vec_push(&lines, keep_line(dictionary, &given->lines[i]));
    location.n_lines = lines.count;
    if (lines.count)
        location.lines = arena_copy(&dictionary->arena, lines.items, lines.count * sizeof(void *));
    location.n_attribute_indices = 1;
    location.attribute_indices =
        keep_attribute(dictionary, "profile.frame.type", frame_type(dictionary, given));
    return intern(dictionary, &dictionary->locations, &location.base);
}

int32_t otlp_stack(struct otlp_dictionary *dictionary, const location_id *stack, size_t depth)
{
    AUTO_FREE int32_t *indices = xcalloc(depth + 1, sizeof *indices);
    for (size_t i = 0; i < depth; i++) {
        int32_t *known = &dictionary->of_location[stack[i]];
        if (!*known)
            *known = add_location(dictionary, profile_location(dictionary->profile, stack[i]));
        indices[i] = *known;
    }
    Otlp__Stack message = OTLP__STACK__INIT;
    message.n_location_indices = depth;
    message.location_indices = indices;
    const size_t known_count = dictionary->stacks.messages.count;
    const int32_t index = intern(dictionary, &dictionary->stacks, &message.base);
    if (dictionary->stacks.messages.count > known_count) {
        Otlp__Stack *kept = *vec_last(&dictionary->stacks.messages);
        kept->location_indices = arena_copy(&dictionary->arena, indices, depth * sizeof *indices);
    }
    return index;
}

static void *keep_empty(struct otlp_dictionary *dictionary, const ProtobufCMessageDescriptor *type)
{
    AUTO_FREE void *message = xcalloc(1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return arena_copy(&dictionary->arena, message, type->sizeof_message);
}

struct otlp_dictionary otlp_dictionary_of(const struct profile *profile)
{
    struct otlp_dictionary made = {
        profile, fallback_ids_of(profile), type_of_generated_code(profile),
        .of_mapping = xcalloc(profile->mappings.count + 1, sizeof(int32_t)),
        .of_location = xcalloc(profile->locations.count + 1, sizeof(int32_t))};
    vec_push(&made.mappings.messages, keep_empty(&made, &otlp__mapping__descriptor));
    vec_push(&made.locations.messages, keep_empty(&made, &otlp__location__descriptor));
    vec_push(&made.functions.messages, keep_empty(&made, &otlp__function__descriptor));
    vec_push(&made.attributes.messages, keep_empty(&made, &otlp__attribute__descriptor));
    vec_push(&made.stacks.messages, keep_empty(&made, &otlp__stack__descriptor));
    return made;
}

Otlp__Dictionary *otlp_dictionary_finish(struct otlp_dictionary *dictionary)
{
    AUTO_VEC VEC(char *) strings = {0};
    for (string_id id = 0; id < pool_count(&dictionary->strings); id++)
        vec_push(&strings, otlp_keep_text(dictionary, pool_text(&dictionary->strings, id)));
    Otlp__Link *no_link = keep_empty(dictionary, &otlp__link__descriptor);
    Otlp__Dictionary tables = OTLP__DICTIONARY__INIT;
    tables.n_mapping_table = dictionary->mappings.messages.count;
    tables.mapping_table = (Otlp__Mapping **)dictionary->mappings.messages.items;
    tables.n_location_table = dictionary->locations.messages.count;
    tables.location_table = (Otlp__Location **)dictionary->locations.messages.items;
    tables.n_function_table = dictionary->functions.messages.count;
    tables.function_table = (Otlp__Function **)dictionary->functions.messages.items;
    tables.n_link_table = 1;
    tables.link_table = arena_copy(&dictionary->arena, &no_link, sizeof(void *));
    tables.n_string_table = strings.count;
    tables.string_table =
        arena_copy(&dictionary->arena, strings.items, strings.count * sizeof(char *));
    tables.n_attribute_table = dictionary->attributes.messages.count;
    tables.attribute_table = (Otlp__Attribute **)dictionary->attributes.messages.items;
    tables.n_stack_table = dictionary->stacks.messages.count;
    tables.stack_table = (Otlp__Stack **)dictionary->stacks.messages.items;
    return OTLP_KEEP(dictionary, tables);
}

static void otlp_table_deinit(struct otlp_table *table)
{
    vec_free(&table->messages);
    pool_deinit(&table->encodings);
}

void otlp_dictionary_deinit(struct otlp_dictionary *dictionary)
{
    fallback_ids_deinit(&dictionary->ids);
    arena_deinit(&dictionary->arena);
    pool_deinit(&dictionary->strings);
    otlp_table_deinit(&dictionary->mappings);
    otlp_table_deinit(&dictionary->locations);
    otlp_table_deinit(&dictionary->functions);
    otlp_table_deinit(&dictionary->attributes);
    otlp_table_deinit(&dictionary->stacks);
    free(dictionary->of_mapping);
    free(dictionary->of_location);
    vec_free(&dictionary->scratch);
}

#include "symbolize/pack/datadog_build.h"

#include "lib/base/json.h"
#include "lib/base/sha256.h"
#include "lib/base/text.h"
#include "lib/elf/identity.h"

#define HASHED_END_BYTES 4096
#define FILE_HASH_DIGITS 32

/* Uploads name a machine as datadog-ci does, and queries as Datadog's profiler does. */
struct datadog_machine {
    unsigned number;
    const char *in_uploads, *in_queries;
};

static const struct datadog_machine machines[] = {
    {EM_X86_64, "x86_64", "amd64"},
    {EM_AARCH64, "aarch64", "arm64"},
    {EM_ARM, "arm", "arm"},
};

/* Datadog ranks these as we do. */
static const char *const source_names[] = {
    [NAMES_SYMBOLS] = "symbol_table",
    [NAMES_GO_TABLES] = "gopclntab",
    [NAMES_DWARF] = "debug_info",
};

/* OpenTelemetry's "htlhash": of the file's head, its tail and its big-endian length. */
static char *file_hash_of(const struct elf_file *file)
{
    const struct cursor bytes = elf_file_bytes(file);
    const size_t end_size = MIN_OF(bytes.left, HASHED_END_BYTES);
    const uint64_t length = HOST_IS_BIG_ENDIAN ? bytes.left : __builtin_bswap64(bytes.left);
    const struct cursor pieces[] = {cursor_over(bytes.next, end_size, false),
                                    cursor_at(bytes, bytes.left - end_size),
                                    cursor_over(&length, sizeof length, false)};
    char *hash = sha256_hex_of(pieces, COUNT_OF(pieces));
    hash[FILE_HASH_DIGITS] = '\0';
    return hash;
}

static const char *go_id_of(struct elf_file *file)
{
    const char *id =
        elf_file_has_section(file, ".note.go.buildid") ? elf_file_fallback_id(file) : NULL;
    return id && text_starts_with(id, FALLBACK_ID_GO) ? id + strlen(FALLBACK_ID_GO) : "";
}

static const char *obstacle_to(const struct datadog_build *build)
{
    const unsigned type = elf_file_header(build->file)->e_type;
    if (!build->machine)
        return "it takes only x86-64 and Arm files";
    if (type != ET_EXEC && type != ET_DYN)
        return "it takes only programs and shared libraries";
    if (elf_file_damage(build->file))
        return "the file is damaged";
    return source_names[build->source] ? NULL : "the file is stripped";
}

const char *datadog_build_init(struct datadog_build *build, const struct build_files *files)
{
    const struct build_file *first = &files->files.items[0];
    const char *gnu_id = elf_file_build_id(first->file);
    *build = (struct datadog_build){
        .file = first->file,
        .name = first->name,
        .gnu_id = gnu_id ? gnu_id : "",
        .go_id = go_id_of(first->file),
        .file_hash = first->role == ROLE_BINARY ? file_hash_of(first->file) : xstrdup(""),
        .source = files->source,
    };
    vec_each (item, &files->files)
        if (item->role == ROLE_DEBUG_FILE)
            build->file = item->file;
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].number == elf_file_header(build->file)->e_machine)
            build->machine = &machines[i];
    return obstacle_to(build);
}

void datadog_build_deinit(struct datadog_build *build)
{
    free(build->file_hash);
}

const char *datadog_build_id(const struct datadog_build *build)
{
    return *build->gnu_id ? build->gnu_id : *build->go_id ? build->go_id : build->file_hash;
}

static char *text_of(const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    if (!text)
        out_of_memory();
    return text;
}

char *datadog_build_event(const struct datadog_build *build, const char *our_version)
{
    const char *const fields[][2] = {
        {"type", "elf_symbol_file"},     {"arch", build->machine->in_uploads},
        {"gnu_build_id", build->gnu_id}, {"go_build_id", build->go_id},
        {"file_hash", build->file_hash}, {"symbol_source", source_names[build->source]},
        {"filename", build->name},       {"origin", "perfport"},
        {"origin_version", our_version},
    };
    AUTO(json_decref) json_t *event = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_object_set_new(event, fields[i][0], json_text(fields[i][1]));
    return text_of(event);
}

char *datadog_build_query(const struct datadog_build *build)
{
    static const char type[] = "symbols-query-request";
    AUTO(json_decref)
    json_t *query =
        json_pack("{s:{s:s, s:s, s:{s:[s], s:s}}}", "data", "type", type, "id", type, "attributes",
                  "buildIds", datadog_build_id(build), "arch", build->machine->in_queries);
    return text_of(query);
}

static bool is_as_good(const struct datadog_build *build, json_t *entry)
{
    const char *id = NULL, *source = NULL;
    if (json_unpack(entry, "{s:{s:s, s:s}}", "attributes", "buildId", &id, "symbolSource",
                    &source) != 0 ||
        !text_equals(id, datadog_build_id(build)))
        return false;
    for (size_t i = build->source; i < COUNT_OF(source_names); i++)
        if (text_equals(source, source_names[i]))
            return true;
    return false;
}

struct error *datadog_build_is_listed(const struct datadog_build *build, struct cursor answer,
                                      bool *is_listed)
{
    AUTO(json_decref) json_t *root = json_loadb((const char *)answer.next, answer.left, 0, NULL);
    const json_t *entries = json_object_get(root, "data");
    if (!json_is_array(entries))
        return error_new(ERROR_INPUT, "its answer is not a list of builds");
    *is_listed = false;
    for (size_t i = 0; i < json_array_size(entries); i++)
        *is_listed |= is_as_good(build, json_array_get(entries, i));
    return NULL;
}

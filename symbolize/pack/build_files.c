#include "symbolize/pack/build_files.h"

#include "lib/elf/identity.h"
#include "lib/profile/conventions.h"
#include "symbolize/dwarf/split.h"

#define LONGEST_NAME 200

struct gathering {
    struct build_files build;
    char *key, *name;
};

static void cut_suffix(char *text, const char *suffix)
{
    if (text_ends_with(text, suffix))
        text[strlen(text) - strlen(suffix)] = '\0';
}

/* The recorded base name, where pprof looks first, unless that is no name for a file. */
static char *stored_name(const char *path)
{
    const enum code_kind kind = code_kind_of(path);
    if (kind == CODE_KERNEL)
        return xstrdup("vmlinux");
    const char *base = path_base_name(path);
    char *name = base[0] == '['
                     ? xasprintf("%.*s%s", (int)MIN_OF(strcspn(base + 1, "]"), LONGEST_NAME),
                                 base + 1, kind == CODE_KERNEL_MODULE ? ".ko" : "")
                     : xstrndup(base, LONGEST_NAME);
    cut_suffix(name, DELETED_SUFFIX);
    /* A compressed module is stored as what it holds. */
    char *extension = strstr(name, ".ko.");
    if (kind == CODE_KERNEL_MODULE && extension)
        extension[strlen(".ko")] = '\0';
    for (char *c = name; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f' || (c == name && *c == '.'))
            *c = '_';
    if (*name)
        return name;
    free(name);
    return xstrdup("binary");
}

/* Takes ownership of the name. */
static void add(struct build_files *build, struct elf_file *file, enum file_role role,
                const char *key, char *name)
{
    vec_push(&build->files, (struct build_file){elf_file_retain(file), role, xstrdup(key), name});
}

static void note_missing(struct build_files *build, const char *name)
{
    if (!build->missing)
        build->missing = xstrdup(name);
}

static void add_split_file(void *context, struct elf_file *file, uint64_t id, const char *name)
{
    struct gathering *gathering = context;
    if (!file)
        note_missing(&gathering->build, name);
    else
        add(&gathering->build, file, ROLE_SPLIT_DWARF, gathering->key,
            name ? xasprintf(STORED_SPLIT_NAME, id) : xasprintf("%s.dwp", gathering->name));
}

static void add_supplement(struct build_files *build, struct finder *finder, struct elf_file *debug)
{
    const char *path = "";
    AUTO_FREE char *id = elf_file_supplement(debug, &path);
    AUTO(elf_file_close) struct elf_file *file = finder_find_supplement(finder, debug, NULL);
    if (file) {
        AUTO_FREE char *key = identity_key(id);
        add(build, file, ROLE_SUPPLEMENT, key, stored_name(path));
    } else if (id) {
        note_missing(build, path);
    }
}

/* The file's own build ID, since the recorded one may be padded. */
static char *key_of(const struct binary_query *query, const struct binary_files *files)
{
    struct elf_file *file = files->code ? files->code : files->debug;
    const char *build_id = elf_file_build_id(file);
    const char *id =
        build_id_matches(query->id.gnu, build_id) ? build_id : elf_file_fallback_id(file);
    return id ? identity_key(id) : NULL;
}

struct build_files build_files_gather(struct finder *finder, const struct binary_query *query)
{
    if (!binary_id_text(query->id))
        return (struct build_files){0};
    SCOPED(binary_files_deinit) struct binary_files files = finder_find(finder, query);
    AUTO_FREE char *key = files.verified ? key_of(query, &files) : NULL;
    if (!key)
        return (struct build_files){0};
    AUTO_FREE char *name = stored_name(query->path);
    struct gathering gathering = {{.source = elf_file_name_source(files.debug)}, key, name};
    if (files.code)
        add(&gathering.build, files.code, ROLE_BINARY, key, xstrdup(name));
    if (files.debug != files.code)
        add(&gathering.build, files.debug, ROLE_DEBUG_FILE, key, xasprintf("%s.debug", name));
    add_supplement(&gathering.build, finder, files.debug);
    split_files_visit(finder, &files, add_split_file, &gathering);
    return gathering.build;
}

void build_files_deinit(struct build_files *build)
{
    vec_each (item, &build->files) {
        elf_file_close(item->file);
        free(item->key);
        free(item->name);
    }
    vec_free(&build->files);
    free(build->missing);
}

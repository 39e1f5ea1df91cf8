#include "lib/finder/places.h"

#include "lib/base/directory.h"
#include "lib/elf/identity.h"

#define SYSTEM_DEBUG "/usr/lib/debug"
#define CACHED_KERNEL "[kernel.kallsyms]/"
#define MOST_LISTED_FILES 64

static void add(text_list *places, const char *directory, const char *format, ...) PRINTF_LIKE(3);

static void add(text_list *places, const char *directory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *rest = xvasprintf(format, arguments);
    va_end(arguments);
    vec_push(places, path_join(directory, rest));
}

/* "[vdso]" and the like name no file. */
static bool names_a_file(const char *path)
{
    return *path_base_name(path) && path[0] != '[';
}

static void add_listing(text_list *places, const char *directory, const char *subdirectory)
{
    AUTO_FREE char *path = path_join(directory, subdirectory);
    SCOPED(text_list_deinit) text_list names = directory_names(path);
    for (size_t i = 0; i < MIN_OF(names.count, MOST_LISTED_FILES); i++)
        if (names.items[i][0] != '.')
            vec_push(places, path_join(path, names.items[i]));
}

static void add_build_id_tree(text_list *places, const char *directory, const char *key)
{
    add(places, directory, ".build-id/%.2s/%s.debug", key, key + 2);
    add(places, directory, ".build-id/%.2s/%s", key, key + 2);
}

static void add_perf_cache(text_list *places, const char *directory, const char *key)
{
    add(places, directory, ".build-id/%.2s/%s/elf", key, key + 2);
    add(places, directory, ".build-id/%.2s/%s/debug", key, key + 2);
    add(places, directory, ".build-id/%.2s/%s/vdso", key, key + 2);
}

void places_by_name(const char *directory, const char *path, text_list *places)
{
    if (!names_a_file(path))
        return;
    const char *name = path_base_name(path);
    const int folder_length = (int)(name - path);
    add(places, directory, "%s", path);
    add(places, directory, "%s", name);
    add(places, directory, "%s.debug", path);
    add(places, directory, "%s.debug", name);
    add(places, directory, "%.*s.debug/%s.debug", folder_length, path, name);
    add(places, directory, SYSTEM_DEBUG "%s%s.debug", path[0] == '/' ? "" : "/", path);
}

void places_in_directory(const char *directory, const struct sought_file *sought, text_list *places)
{
    const char *path = sought->path;
    AUTO_FREE char *debug_root = path_join(directory, SYSTEM_DEBUG);
    vec_each (key, sought->keys) {
        if (names_a_file(path))
            add(places, directory, "%s/%s", *key, path_base_name(path));
        add_listing(places, directory, *key);
        if (names_a_file(path)) {
            add(places, directory, "%s/%s", path, *key);
            add(places, directory, "%s/%s/elf", path, *key);
        }
        add(places, directory, "%.2s/%s.debug", *key, *key + 2);
    }
    places_by_name(directory, path, places);
    if (path[0] == '[' && strstr(path, "kallsyms"))
        add(places, directory, "vmlinux");
    vec_each (key, sought->keys) {
        add_build_id_tree(places, directory, *key);
        add_perf_cache(places, directory, *key);
        add_build_id_tree(places, debug_root, *key);
    }
}

void places_in_system(const char *home, const struct sought_file *sought, text_list *places)
{
    const char *path = sought->path, *release = sought->kernel_release;
    if (path[0] == '/')
        vec_push(places, xstrdup(path));
    AUTO_FREE char *perf_cache = home ? path_join(home, ".debug") : NULL;
    vec_each (key, sought->keys) {
        add_build_id_tree(places, SYSTEM_DEBUG, *key);
        if (perf_cache)
            add_perf_cache(places, perf_cache, *key);
    }
    if (path[0] == '/') {
        add(places, SYSTEM_DEBUG, "%s.debug", path);
        add(places, SYSTEM_DEBUG, "%s", path);
    }
    if (release && !strchr(release, '/') && strstr(path, "kallsyms")) {
        add(places, SYSTEM_DEBUG, "boot/vmlinux-%s", release);
        add(places, SYSTEM_DEBUG, "lib/modules/%s/vmlinux", release);
        add(places, "/boot", "vmlinux-%s", release);
        add(places, "/lib/modules", "%s/build/vmlinux", release);
    }
}

void places_of_kallsyms(const char *directory, const char *key, text_list *places)
{
    add(places, directory, CACHED_KERNEL "%s/kallsyms", key);
    add(places, directory, ".build-id/%.2s/%s/kallsyms", key, key + 2);
}

/* What follows the last mention of a folder, or NULL. */
static const char *after_folder(const char *path, const char *folder)
{
    const char *rest = NULL;
    for (const char *found; (found = strstr(rest ? rest : path, folder));)
        rest = found + strlen(folder);
    return rest;
}

char *places_kallsyms_build_id(const char *path)
{
    AUTO_FREE char *id = NULL;
    const char *named = after_folder(path, CACHED_KERNEL);
    /* A tool that follows links, as zip does, makes a copy in the tree of IDs. */
    const char *linked =
        text_ends_with(path, "/kallsyms") ? after_folder(path, ".build-id/") : NULL;
    if (named) {
        /* Older perf has the file itself where the ID's folder now is. */
        const size_t length = strcspn(named, "/");
        if (!named[length] || text_equals(named + length, "/kallsyms"))
            id = xstrndup(named, length);
    } else if (linked && strcspn(linked, "/") == 2) {
        id = xasprintf("%.2s%.*s", linked, (int)strcspn(linked + 3, "/"), linked + 3);
    }
    return build_id_is_valid(id) ? TAKE(id) : NULL;
}

void places_of_debug_link(const char *owner, const char *link, const text_list *directories,
                          const char *path, text_list *places)
{
    AUTO_FREE char *real_owner = realpath(owner, NULL);
    AUTO_FREE char *beside = path_directory(owner);
    AUTO_FREE char *really_beside = path_directory(real_owner ? real_owner : owner);
    const int folder_length = (int)(path_base_name(path) - path);
    add(places, beside, "%s", link);
    add(places, beside, ".debug/%s", link);
    add(places, beside, "%s.debug", path_base_name(owner));
    add(places, really_beside, "%s", link);
    vec_each (directory, directories) {
        add(places, *directory, "%s", link);
        add(places, *directory, SYSTEM_DEBUG "%.*s%s", folder_length, path, link);
    }
    add(places, SYSTEM_DEBUG, "%s/%s", really_beside, link);
}

/* The search for split DWARF: beside the binary, where it was built, and then by name anywhere. */
#include "lib/base/directory.h"
#include "lib/finder/finder_private.h"

static struct elf_file *open_if_wanted(const struct catalog *catalog,
                                       const struct catalog_entry *entry,
                                       const struct split_query *query)
{
    AUTO(elf_file_close) struct elf_file *file = candidate_open(catalog, entry, query->log);
    if (!file)
        return NULL;
    if (!query->is_wanted(query->context, file)) {
        search_log_add(query->log, entry->path, VERDICT_UNFIT, "it is split DWARF of other code");
        return NULL;
    }
    search_log_add(query->log, entry->path, VERDICT_MATCH, "the split DWARF's ID matches");
    return TAKE(file);
}

static void list_places(const struct finder *finder, const struct split_query *query,
                        text_list *places)
{
    struct elf_file *const owners[] = {query->owner->debug, query->owner->code};
    const size_t owner_count = owners[1] && owners[1] != owners[0] ? 2 : 1;
    for (size_t i = 0; i < owner_count; i++) {
        const char *owner = elf_file_name(owners[i]);
        AUTO_FREE char *beside = path_directory(owner);
        vec_push(places, query->name ? path_join(beside, path_base_name(query->name))
                                     : xasprintf("%s.dwp", owner));
        if (query->name && query->name[0] != '/' && strchr(query->name, '/'))
            vec_push(places, path_join(beside, query->name));
    }
    if (!query->name)
        return;
    char *built_at = query->name[0] == '/' || !query->directory
                         ? xstrdup(query->name)
                         : path_join(query->directory, query->name);
    vec_each (directory, &finder->directories)
        vec_push(places, path_join(*directory, built_at));
    vec_push(places, built_at);
}

static struct elf_file *find_in_catalog(const struct catalog *catalog,
                                        const struct split_query *query)
{
    AUTO_VEC catalog_matches matches = {0};
    if (query->name) {
        AUTO_FREE char *stored_name = xasprintf(STORED_SPLIT_NAME, query->id);
        catalog_find_name(catalog, stored_name, &matches);
        catalog_find_name(catalog, query->name, &matches);
    } else {
        catalog_find_kind(catalog, CATALOG_SPLIT_PACKAGE, &matches);
    }
    struct elf_file *file = NULL;
    for (size_t i = 0; !file && i < matches.count; i++)
        file = open_if_wanted(catalog, matches.items[i], query);
    return file;
}

struct elf_file *finder_find_split(struct finder *finder, const struct split_query *query)
{
    finder_read_path(finder);
    SCOPED(text_list_deinit) text_list places = {0};
    list_places(finder, query, &places);
    struct elf_file *file = NULL;
    for (size_t i = 0; !file && i < places.count; i++)
        file = open_if_wanted(NULL, &(struct catalog_entry){places.items[i]}, query);
    if (!file)
        file = find_in_catalog(&finder->listed, query);
    if (!file)
        file = find_in_catalog(finder_scan(finder), query);
    return file ? file : find_in_catalog(finder_unpack(finder), query);
}

/* The search for the copy of a kernel's kallsyms that perf keeps under the kernel's build ID. */
#include <unistd.h>

#include "lib/base/directory.h"
#include "lib/base/limits.h"
#include "lib/finder/finder_private.h"
#include "lib/finder/places.h"

static bool try_entry(const struct catalog *catalog, const struct catalog_entry *entry,
                      const struct kallsyms_query *query)
{
    AUTO_VEC byte_buffer text = {0};
    AUTO(error_destroy) struct error *error = catalog_read(catalog, entry, LIMIT_TEXT_BYTES, &text);
    if (!error)
        error = query->use(query->context, entry->path, &text);
    if (error)
        search_log_add(query->log, entry->path, VERDICT_UNFIT, "%s", error->message);
    else
        search_log_add(query->log, entry->path, VERDICT_MATCH, "perf kept it under the build ID");
    return !error;
}

static bool try_catalog(const struct catalog *catalog, const struct kallsyms_query *query)
{
    vec_each (entry, &catalog->kallsyms)
        if (build_id_matches(query->build_id, entry->build_id) && try_entry(catalog, entry, query))
            return true;
    return false;
}

static bool try_caches(const struct finder *finder, const struct kallsyms_query *query)
{
    AUTO_FREE char *key = identity_key(query->build_id);
    AUTO_FREE char *own_cache = finder->home ? path_join(finder->home, ".debug") : NULL;
    SCOPED(text_list_deinit) text_list places = {0};
    vec_each (directory, &finder->directories)
        places_of_kallsyms(*directory, key, &places);
    if (own_cache)
        places_of_kallsyms(own_cache, key, &places);
    vec_each (place, &places)
        if (access(*place, F_OK) == 0 && try_entry(NULL, &(struct catalog_entry){*place}, query))
            return true;
    return false;
}

bool finder_find_kallsyms(struct finder *finder, const struct kallsyms_query *query)
{
    finder_read_path(finder);
    return build_id_is_valid(query->build_id) &&
           (try_catalog(&finder->listed, query) || try_caches(finder, query) ||
            try_catalog(finder_scan(finder), query) || try_catalog(finder_unpack(finder), query));
}

/* The search for one build: the usual places, the debug link, a scan, and last the network. */
#include <ctype.h>
#include <unistd.h>

#include "lib/base/directory.h"
#include "lib/base/pool.h"
#include "lib/elf/contents.h"
#include "lib/elf/identity.h"
#include "lib/finder/finder_private.h"
#include "lib/finder/merit.h"
#include "lib/finder/places.h"
#include "lib/net/fetcher.h"

#define LONGEST_PATH 4096
/* More than any file's own merit. */
#define MERIT_OF_FITTING 1000

struct search {
    struct finder *finder;
    struct binary_query query; /* With the path and ID below. */
    const char *path;
    struct binary_id id;
    struct string_pool texts;
    text_list keys;
    struct string_pool tried;

    struct binary_files found;
    unsigned code_merit, debug_merit;
    bool has_dwarf;
    bool follows_link; /* A file with the link's checksum is now accepted, even with no ID. */
    uint32_t link_checksum;
};

static void search_deinit(struct search *search)
{
    pool_deinit(&search->texts);
    text_list_deinit(&search->keys);
    pool_deinit(&search->tried);
    binary_files_deinit(&search->found);
}

/* Zeros at the end may be perf's padding of an ID of 8 or 16 bytes. */
static void set_build_id(struct search *search, const char *id)
{
    static const size_t unpadded_lengths[] = {16, 32};
    AUTO_FREE char *lower = xstrdup(id);
    for (char *digit = lower; *digit; digit++)
        *digit = (char)tolower((unsigned char)*digit);
    search->id.gnu = pool_keep(&search->texts, lower);
    const size_t length = strlen(id);
    for (size_t i = 0; i < COUNT_OF(unpadded_lengths); i++) {
        const size_t unpadded = unpadded_lengths[i];
        if (length > unpadded && strspn(id + unpadded, "0") == length - unpadded) {
            vec_push(&search->keys, xstrndup(search->id.gnu, unpadded));
            break;
        }
    }
    vec_push(&search->keys, identity_key(search->id.gnu));
}

static void set_identity(struct search *search, struct binary_id id)
{
    const bool has_build_id = id.gnu && id.gnu[strspn(id.gnu, "0")];
    if (has_build_id && build_id_is_valid(id.gnu)) {
        set_build_id(search, id.gnu);
        return;
    }
    /* Some writers put Go's own ID where the GNU one belongs. */
    AUTO_FREE char *go_id = has_build_id ? xasprintf(FALLBACK_ID_GO "%s", id.gnu) : NULL;
    search->id.fallback = pool_keep(&search->texts, go_id ? go_id : id.fallback);
    if (search->id.fallback)
        vec_push(&search->keys, identity_key(search->id.fallback));
}

static bool is_satisfied(const struct search *search)
{
    if (search->query.purpose == PURPOSE_SUPPLEMENT)
        return search->found.debug;
    return search->code_merit > MERIT_OF_FITTING &&
           (search->has_dwarf || search->query.purpose == PURPOSE_CODE);
}

static void keep_if_better(struct elf_file **best, unsigned *best_merit, struct elf_file *file,
                           unsigned merit)
{
    if (merit <= *best_merit)
        return;
    elf_file_close(*best);
    *best = elf_file_retain(file);
    *best_merit = merit;
}

/* Of one build's files, some may be from before a tool rewrote it. The kernel is placed otherwise.
 */
static bool holds_mapped_code(const struct search *search, const struct elf_file *file)
{
    const struct binary_query *query = &search->query;
    const struct mapped_part part = {query->start, query->offset, query->size};
    uint64_t shift;
    return search->path[0] == '[' || elf_file_header(file)->e_type == ET_REL ||
           elf_file_place_mapping(file, part, &shift);
}

static void accept(struct search *search, struct elf_file *file, const char *how)
{
    const char *name = elf_file_name(file), *damage = elf_file_damage(file);
    const enum name_source source = elf_file_name_source(file);
    if (search->query.damaged && text_list_contains(search->query.damaged, name))
        damage = "it is damaged";
    const unsigned merit = damage ? 1 : 1 + elf_file_merit(file);
    search->has_dwarf |= source == NAMES_DWARF && !damage;
    if (elf_file_has_code(file))
        keep_if_better(&search->found.code, &search->code_merit, file,
                       merit + (holds_mapped_code(search, file) ? MERIT_OF_FITTING : 0));
    keep_if_better(&search->found.debug, &search->debug_merit, file, merit);
    search_log_add(search->query.log, name, VERDICT_MATCH, "%s, with %s%s%s", how,
                   name_source_text(source), damage ? ", but " : "", damage ? damage : "");
}

static void reject(const struct search *search, struct elf_file *file)
{
    struct search_log *log = search->query.log;
    const char *name = elf_file_name(file);
    const char *id = search->id.gnu ? elf_file_build_id(file) : elf_file_fallback_id(file);
    if (!id && elf_file_damage(file))
        search_log_add(log, name, VERDICT_UNREADABLE, "%s", elf_file_damage(file));
    else if (id)
        search_log_add(log, name, VERDICT_MISMATCH, "its %s is %s",
                       search->id.gnu ? "build ID" : "ID", id);
    else if (search->follows_link)
        search_log_add(log, name, VERDICT_MISMATCH, "its CRC is not the debug link's");
    else if (search->id.gnu)
        search_log_add(log, name, VERDICT_MISMATCH, "it has no build ID");
    else
        search_log_add(log, name, VERDICT_UNFIT, "only its binary's debug link can vouch for it");
}

static bool accept_if_matching(struct search *search, struct elf_file *file)
{
    const char *build_id = elf_file_build_id(file);
    const char *fallback_id = search->id.fallback ? elf_file_fallback_id(file) : NULL;
    if (build_id_matches(search->id.gnu, build_id))
        accept(search, file, "the build ID matches");
    else if (fallback_id && text_equals(fallback_id, search->id.fallback))
        accept(search, file, "the ID matches");
    else if (search->follows_link && !(search->id.gnu && build_id) &&
             elf_file_checksum(file) == search->link_checksum)
        accept(search, file, "the debug link's CRC matches");
    else
        return false;
    return true;
}

/* Whether the file is of the build. */
static bool judge(struct search *search, struct elf_file *file)
{
    const bool matches = accept_if_matching(search, file);
    if (!matches)
        reject(search, file);
    return matches;
}

static bool is_new(struct search *search, const char *path)
{
    const size_t count = pool_count(&search->tried);
    return pool_intern(&search->tried, path) == count;
}

static void try_entry(struct search *search, const struct catalog *catalog,
                      const struct catalog_entry *entry)
{
    /* An archive that was added to may have two members of one name. */
    AUTO_FREE char *member =
        entry->size ? xasprintf("%" PRIu64 " %s", entry->offset, entry->path) : NULL;
    if (is_satisfied(search) || !is_new(search, member ? member : entry->path))
        return;
    AUTO(elf_file_close) struct elf_file *file = candidate_open(catalog, entry, search->query.log);
    if (file)
        judge(search, file);
}

/* Empties the list. */
static void try_places(struct search *search, text_list *places)
{
    vec_each (place, places)
        try_entry(search, NULL, &(struct catalog_entry){*place});
    text_list_deinit(places);
    *places = (text_list){0};
}

static void try_catalog(struct search *search, struct catalog *catalog)
{
    AUTO_VEC catalog_matches matches = {0};
    if (search->id.gnu) {
        catalog_find_build_id(catalog, search->id.gnu, &matches);
    } else if (search->id.fallback) {
        pthread_mutex_lock(&search->finder->lock);
        catalog_find_fallback_id(catalog, search->id.fallback, &matches);
        pthread_mutex_unlock(&search->finder->lock);
    }
    /* A namesake is most likely the wrong build, which is worth telling. */
    catalog_find_name(catalog, search->path, &matches);
    vec_each (match, &matches)
        try_entry(search, catalog, *match);
}

static void try_usual_places(struct search *search)
{
    const struct sought_file sought = {search->path, &search->keys, search->query.kernel_release};
    text_list places = {0};
    try_catalog(search, &search->finder->listed);
    vec_each (directory, &search->finder->directories) {
        places_in_directory(*directory, &sought, &places);
        try_places(search, &places);
    }
    places_in_system(search->finder->home, &sought, &places);
    try_places(search, &places);
}

static void try_linked_in_catalog(struct search *search, const struct catalog *catalog,
                                  const char *name)
{
    AUTO_VEC catalog_matches matches = {0};
    catalog_find_name(catalog, name, &matches);
    if (!search->id.gnu)
        catalog_find_kind(catalog, CATALOG_DEBUG, &matches);
    vec_each (match, &matches)
        try_entry(search, catalog, *match);
}

/* `scanned` is NULL until the scan is due. */
static void follow_debug_link(struct search *search, const struct catalog *scanned)
{
    AUTO(elf_file_close) struct elf_file *owner = elf_file_retain(search->found.code);
    struct debug_link link;
    if (is_satisfied(search) || !owner || !elf_file_debug_link(owner, &link))
        return;
    if (!search->follows_link) {
        /* A debug file with no ID that was passed over may now be accepted. */
        if (!search->id.gnu) {
            pool_deinit(&search->tried);
            search->tried = (struct string_pool){0};
            is_new(search, elf_file_name(owner));
        }
        search->follows_link = true;
        search->link_checksum = link.checksum;
        text_list places = {0};
        places_of_debug_link(elf_file_name(owner), link.name, &search->finder->directories,
                             search->path, &places);
        try_places(search, &places);
        try_linked_in_catalog(search, &search->finder->listed, link.name);
    }
    if (scanned)
        try_linked_in_catalog(search, scanned, link.name);
}

static void fetch(struct search *search, const char *kind)
{
    struct finder *finder = search->finder;
    const char *label = *search->path ? path_base_name(search->path) : search->keys.items[0];
    const char *own_id = search->found.debug ? elf_file_build_id(search->found.debug) : NULL;
    AUTO_FREE char *key = identity_key(own_id && search->id.gnu ? own_id : search->keys.items[0]);
    AUTO_FREE char *path = NULL;
    pthread_mutex_lock(&finder->lock);
    AUTO(error_destroy) struct error *error = fetcher_get(finder->fetcher, key, kind, label, &path);
    pthread_mutex_unlock(&finder->lock);
    if (error) {
        AUTO_FREE char *place = xasprintf("$DEBUGINFOD_URLS/buildid/%s/%s", key, kind);
        search_log_add(search->query.log, place, VERDICT_ABSENT, "%s", error->message);
        return;
    }
    AUTO(elf_file_close)
    struct elf_file *file = candidate_open(NULL, &(struct catalog_entry){path}, search->query.log);
    if (file && judge(search, file) && !elf_file_damage(file))
        return;
    /* Left in the cache, it would hide the right file for good. */
    unlink(path);
    observer_tell(finder->observer, NOTICE_WARNING,
                  "the debuginfod server sent a wrong or damaged file for %s (%s/%s)", label, key,
                  kind);
}

static bool can_unwind(const struct search *search)
{
    struct elf_file *code = search->found.code;
    return code && (elf_file_has_section(search->found.debug, ".debug_frame") ||
                    elf_file_name_source(code) == NAMES_GO_TABLES ||
                    (elf_file_header(code)->e_machine != EM_ARM &&
                     elf_file_has_section(code, ".eh_frame_hdr")));
}

static void fetch_what_is_missing(struct search *search)
{
    const enum binary_purpose purpose = search->query.purpose;
    /* Without a build ID, only the code's debug link can vouch for a debug file. */
    const bool wants_code_first = purpose == PURPOSE_UNWIND || !search->id.gnu;
    if (wants_code_first && !search->found.code) {
        fetch(search, SERVED_EXECUTABLE);
        follow_debug_link(search, NULL);
    }
    const bool had_dwarf = search->has_dwarf;
    if (!had_dwarf && !is_satisfied(search) && !(purpose == PURPOSE_UNWIND && can_unwind(search)))
        fetch(search, SERVED_DEBUGINFO);
    if (!wants_code_first && !had_dwarf && purpose == PURPOSE_NAMES && !search->found.code)
        fetch(search, SERVED_EXECUTABLE);
}

static void try_directories(struct search *search, struct catalog *(*catalog_of)(struct finder *))
{
    if (is_satisfied(search) || !search->keys.count)
        return;
    struct catalog *catalog = catalog_of(search->finder);
    try_catalog(search, catalog);
    follow_debug_link(search, catalog);
}

static void run(struct search *search)
{
    if (search->keys.count)
        try_usual_places(search);
    follow_debug_link(search, NULL);
    try_directories(search, finder_scan);
    try_directories(search, finder_unpack);
    /* The binary may have come out of an archive, with its debug file lying beside that. */
    if (search->keys.count && !is_satisfied(search))
        follow_debug_link(search, finder_scan(search->finder));
    if (!is_satisfied(search) && search->keys.count && search->finder->fetcher &&
        search->query.purpose != PURPOSE_CODE)
        fetch_what_is_missing(search);
}

/* A debug file alone would match by name, so a stripped binary with no link must not hide it. */
static void match_debug_file_by_name(struct search *search)
{
    if (is_satisfied(search) || !search->found.code || search->id.gnu || search->follows_link)
        return;
    struct binary_query query = search->query;
    query.stripped = search->found.code;
    query.log = NULL;
    AUTO(elf_file_close) struct elf_file *file = finder_match_by_name(search->finder, &query);
    if (file)
        accept(search, file, "the name matches and the code's size is the binary's");
}

/* An optimizer such as BOLT lays the functions out afresh, so older names would be wrong. */
static void drop_outdated_debug_file(struct search *search)
{
    struct binary_files *found = &search->found;
    if (search->code_merit <= MERIT_OF_FITTING ||
        !elf_file_has_resized_text(found->code, found->debug))
        return;
    search_log_add(search->query.log, elf_file_name(found->debug), VERDICT_UNFIT,
                   "its code is not of the size of %s's", elf_file_name(found->code));
    elf_file_close(found->debug);
    found->debug = elf_file_retain(found->code);
}

struct binary_files finder_find(struct finder *finder, const struct binary_query *query)
{
    finder_read_path(finder);
    AUTO_FREE char *path = xstrndup(query->path ? query->path : "", LONGEST_PATH);
    if (text_ends_with(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    SCOPED(search_deinit) struct search search = {.finder = finder, .query = *query, .path = path};
    search.query.path = path;
    set_identity(&search, query->id);
    const bool has_identity = search.keys.count > 0;
    if (!has_identity) {
        AUTO(elf_file_close) struct elf_file *named = finder_match_by_name(finder, &search.query);
        if (!named)
            return (struct binary_files){0};
        /* Its own ID then leads to its debug files. */
        set_identity(&search, binary_id_of_file(named));
        is_new(&search, elf_file_name(named));
        accept(&search, named, "the name matches and the segments fit");
    }
    if (query->held)
        judge(&search, query->held);
    run(&search);
    if (!has_identity)
        match_debug_file_by_name(&search);
    drop_outdated_debug_file(&search);
    /* Callers take the two files to have the same addresses, and the debug file names more. */
    if (query->purpose == PURPOSE_NAMES && search.found.code &&
        elf_file_prelink_shift(search.found.code, search.found.debug))
        elf_file_close(TAKE(search.found.code));
    return (struct binary_files){TAKE(search.found.code), TAKE(search.found.debug),
                                 has_identity && search.debug_merit};
}

struct elf_file *finder_find_supplement(struct finder *finder, struct elf_file *debug,
                                        struct search_log *log)
{
    const char *link = "";
    AUTO_FREE char *id = elf_file_supplement(debug, &link);
    if (!id)
        return NULL;
    AUTO_FREE char *real = realpath(elf_file_name(debug), NULL);
    AUTO_FREE char *beside = path_directory(real ? real : elf_file_name(debug));
    AUTO_FREE char *path = link[0] == '/' ? xstrdup(link) : path_join(beside, link);
    const struct binary_query query = {PURPOSE_SUPPLEMENT, path, {.gnu = id}, .log = log};
    SCOPED(binary_files_deinit) struct binary_files files = finder_find(finder, &query);
    return files.verified ? TAKE(files.debug) : NULL;
}

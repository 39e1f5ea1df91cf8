/*
 * Matching by name, for a binary that was recorded with no ID. A name proves little, so the file
 * must be inside what the user gave, and must fit the mapping.
 */
#include <unistd.h>

#include "lib/base/directory.h"
#include "lib/elf/contents.h"
#include "lib/finder/finder_private.h"
#include "lib/finder/places.h"

/* Android maps libraries straight from a package: "base.apk!/lib/arm64-v8a/libx.so". */
#define MEMBER_MARK "!/"

/* A fixed-address program runs where it was linked. */
static bool fits_start(const struct elf_file *file, const struct binary_query *query)
{
    if (elf_file_word_size(file) == 4 && query->start > UINT32_MAX)
        return false;
    if (elf_file_header(file)->e_type != ET_EXEC || !query->start)
        return true;
    size_t count;
    const GElf_Phdr *segments = elf_file_segments(file, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD &&
            segments[i].p_vaddr - segments[i].p_offset == query->start - query->offset)
            return true;
    return false;
}

bool binary_query_fits_segments(const struct binary_query *query, const struct elf_file *file)
{
    return !query->size ||
           (elf_file_fits_mapping(file, query->offset, query->size) && fits_start(file, query));
}

/* Why the file cannot be the binary, or NULL. */
static const char *misfit(struct elf_file *file, const struct binary_query *query)
{
    const unsigned type = elf_file_header(file)->e_type;
    if (type != ET_EXEC && type != ET_DYN)
        return "it is not a program or a library";
    if (query->id.unlike && text_equals(query->id.unlike, binary_id_text(binary_id_of_file(file))))
        return "it is the build that replaced the one that ran";
    if (!elf_file_runs_on(file, query->architecture))
        return "it is for another architecture";
    if (!binary_query_fits_segments(query, file))
        return "its segments do not fit the recorded mapping";
    if (query->stripped && (elf_file_has_code(file) || elf_file_build_id(file) ||
                            !elf_file_has_same_text(file, query->stripped)))
        return "it is not the debug file of the binary";
    return NULL;
}

static struct elf_file *open_if_fit(const struct catalog *catalog,
                                    const struct catalog_entry *entry,
                                    const struct binary_query *query)
{
    if (entry->is_outside) {
        search_log_add(query->log, entry->path, VERDICT_UNFIT,
                       "it leads out of the directory that was given");
        return NULL;
    }
    AUTO(elf_file_close) struct elf_file *file = candidate_open(catalog, entry, query->log);
    const char *reason = file ? misfit(file, query) : NULL;
    if (!reason)
        return TAKE(file);
    search_log_add(query->log, entry->path, VERDICT_UNFIT, "%s", reason);
    return NULL;
}

/* An absolute link in a copy of a device's files means a file of that copy. */
static char *resolve_within(const char *directory, const char *path)
{
    char target[4096];
    const ssize_t length = readlink(path, target, sizeof target - 1);
    if (length <= 0 || target[0] != '/')
        return xstrdup(path);
    target[length] = '\0';
    AUTO_FREE char *rerooted = path_join(directory, target);
    return access(rerooted, F_OK) == 0 ? TAKE(rerooted) : xstrdup(path);
}

static struct elf_file *match_in_directory(const char *directory, const struct binary_query *query)
{
    AUTO_FREE char *real_directory = realpath(directory, NULL);
    SCOPED(text_list_deinit) text_list places = {0};
    places_by_name(directory, query->path, &places);
    vec_each (place, &places) {
        AUTO_FREE char *path = resolve_within(directory, *place);
        AUTO_FREE char *real = realpath(path, NULL);
        const struct catalog_entry entry = {
            path, .is_outside = real && !(real_directory && path_is_within(real, real_directory))};
        struct elf_file *file = open_if_fit(NULL, &entry, query);
        if (file)
            return file;
    }
    return NULL;
}

/* The files that fit a mapping, of which the first is taken unless another build is among them. */
struct choice {
    struct elf_file *first;
    bool is_ambiguous;
};

static void consider(struct choice *choice, struct elf_file *file, struct search_log *log)
{
    if (!choice->first) {
        choice->first = elf_file_retain(file);
    } else if (!elf_file_is_same_build(choice->first, file)) {
        choice->is_ambiguous = true;
        search_log_add(log, elf_file_name(file), VERDICT_UNFIT,
                       "%s is another build with that name", elf_file_name(choice->first));
    }
}

/* The end of the path that a copy of the file has: for a member, "/arm64-v8a/libx.so". */
static const char *telling_part(const char *path)
{
    const char *mark = strstr(path, MEMBER_MARK);
    if (!mark)
        return path;
    const char *part = path_base_name(path) - 1;
    while (part > mark + 1 && *--part != '/')
        continue;
    return part;
}

/* Files at the recorded path come before their namesakes. */
struct choices {
    struct choice at_path, elsewhere;
};

static void choices_deinit(struct choices *choices)
{
    elf_file_close(choices->at_path.first);
    elf_file_close(choices->elsewhere.first);
}

static void consider_catalog(struct choices *choices, const struct catalog *catalog,
                             const struct binary_query *query)
{
    AUTO_VEC catalog_matches matches = {0};
    catalog_find_name(catalog, query->path, &matches);
    const char *ending = telling_part(query->path);
    vec_each (match, &matches) {
        const bool is_at_path = ending[0] == '/' && text_ends_with((*match)->path, ending);
        /* A package has the library once for each ABI, and one device may run two of those. */
        if (ending != query->path && (*match)->size && !is_at_path) {
            search_log_add(query->log, (*match)->path, VERDICT_UNFIT,
                           "it is not the member that was mapped");
            continue;
        }
        AUTO(elf_file_close) struct elf_file *file = open_if_fit(catalog, *match, query);
        if (file)
            consider(is_at_path ? &choices->at_path : &choices->elsewhere, file, query->log);
    }
}

/* `second` may be NULL. Between builds we never guess. */
static struct elf_file *match_in_catalogs(const struct catalog *first, const struct catalog *second,
                                          const struct binary_query *query)
{
    SCOPED(choices_deinit) struct choices choices = {0};
    consider_catalog(&choices, first, query);
    if (second)
        consider_catalog(&choices, second, query);
    struct choice *best = choices.at_path.first ? &choices.at_path : &choices.elsewhere;
    return best->is_ambiguous ? NULL : TAKE(best->first);
}

bool finder_has_sole_file(struct finder *finder)
{
    finder_read_path(finder);
    return finder->listed.entries.count == 1;
}

struct elf_file *finder_match_by_name(struct finder *finder, const struct binary_query *query)
{
    /* As for pprof, a mapping without even a name is taken to be the one binary that was given. */
    if (!*query->path) {
        const struct catalog *listed = &finder->listed;
        return finder_has_sole_file(finder) ? open_if_fit(listed, listed->entries.items, query)
                                            : NULL;
    }
    if (query->path[0] == '[')
        return NULL;
    struct elf_file *file = match_in_catalogs(&finder->listed, NULL, query);
    vec_each (directory, &finder->directories)
        if (!file)
            file = match_in_directory(*directory, query);
    return file ? file : match_in_catalogs(finder_scan(finder), finder_unpack(finder), query);
}

/* The search path itself. finder_binary.c, finder_name.c and finder_split.c search it. */
#include "lib/finder/finder.h"

#include <errno.h>
#include <sys/stat.h>

#include "lib/base/directory.h"
#include "lib/finder/finder_private.h"
#include "lib/net/fetcher.h"

#define PPROF_DEFAULT_DIRECTORY "pprof/binaries"

struct finder *finder_create(const struct finder_options *options)
{
    struct finder *finder = NEW(struct finder);
    finder->observer = options->observer;
    finder->has_scanned = options->never_scans;
    finder->uses_default_directory = options->uses_default_directory;
    finder->home = options->home && *options->home ? xstrdup(options->home) : NULL;
    vec_each (entry, options->path)
        if (!text_list_contains(&finder->path, *entry))
            vec_push(&finder->path, xstrdup(*entry));
    finder->fetcher = options->may_fetch ? fetcher_create(options->observer) : NULL;
    pthread_mutex_init(&finder->lock, NULL);
    return finder;
}

void finder_destroy(struct finder *finder)
{
    if (!finder)
        return;
    pthread_mutex_destroy(&finder->lock);
    fetcher_destroy(finder->fetcher);
    catalog_deinit(&finder->listed);
    catalog_deinit(&finder->scanned);
    catalog_deinit(&finder->unpacked);
    map_deinit(&finder->seen_archives);
    text_list_deinit(&finder->directories);
    text_list_deinit(&finder->path);
    free(finder->home);
    free(finder);
}

static void warn_of(const struct finder *finder, struct error *error)
{
    if (error)
        observer_tell(finder->observer, NOTICE_WARNING, "on the binary path: %s", error->message);
    error_destroy(error);
}

static struct error *read_path_entry(struct finder *finder, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_system(errno, "cannot open %s", path);
    if (S_ISDIR(status.st_mode))
        vec_push(&finder->directories, xstrdup(path));
    else if (!catalog_add_file(&finder->listed, (struct catalog_entry){path}) &&
             !catalog_add_kallsyms(&finder->listed, (struct catalog_entry){path}))
        return catalog_add_archive(&finder->listed,
                                   &(struct archive_request){path, .was_named = true,
                                                             .seen = &finder->seen_archives,
                                                             .observer = finder->observer});
    return NULL;
}

void finder_read_path(struct finder *finder)
{
    pthread_mutex_lock(&finder->lock);
    if (!finder->has_read_path) {
        vec_each (entry, &finder->path)
            warn_of(finder, read_path_entry(finder, *entry));
        if (finder->home && finder->uses_default_directory) {
            AUTO_FREE char *fallback = path_join(finder->home, PPROF_DEFAULT_DIRECTORY);
            error_destroy(read_path_entry(finder, fallback));
        }
    }
    finder->has_read_path = true;
    pthread_mutex_unlock(&finder->lock);
}

struct catalog *finder_scan(struct finder *finder)
{
    pthread_mutex_lock(&finder->lock);
    if (!finder->has_scanned)
        vec_each (directory, &finder->directories)
            warn_of(finder, catalog_add_tree(&finder->scanned, *directory, finder->observer));
    finder->has_scanned = true;
    pthread_mutex_unlock(&finder->lock);
    return &finder->scanned;
}

struct catalog *finder_unpack(struct finder *finder)
{
    const struct catalog *scanned = finder_scan(finder);
    struct catalog *unpacked = &finder->unpacked;
    pthread_mutex_lock(&finder->lock);
    for (size_t i = 0; !finder->has_unpacked && i < scanned->unopened.count; i++) {
        const struct catalog_entry *archive = &scanned->unopened.items[i];
        const struct archive_request request = {archive->path, .is_outside = archive->is_outside,
                                                .seen = &finder->seen_archives,
                                                .observer = finder->observer};
        catalog_warn(unpacked, finder->observer, catalog_add_archive(unpacked, &request));
    }
    finder->has_unpacked = true;
    pthread_mutex_unlock(&finder->lock);
    return unpacked;
}

static void list_archives(const struct catalog *catalog, struct search_log *log)
{
    vec_each (archive, &catalog->archives) {
        if (archive->entry_count)
            search_log_add(log, archive->path, VERDICT_UNFIT,
                           "it holds %zu binar%s, but none of those that lack names",
                           archive->entry_count, archive->entry_count == 1 ? "y" : "ies");
        else
            search_log_add(log, archive->path, VERDICT_UNFIT, "it holds no binaries");
    }
}

void finder_list_archives(struct finder *finder, struct search_log *named, struct search_log *found)
{
    pthread_mutex_lock(&finder->lock);
    list_archives(&finder->listed, named);
    list_archives(&finder->unpacked, found);
    pthread_mutex_unlock(&finder->lock);
}

void finder_list_single_files(struct finder *finder, struct search_log *log)
{
    finder_read_path(finder);
    vec_each (entry, &finder->listed.entries)
        if (!entry->size && entry->kind == CATALOG_CODE)
            search_log_add(log, entry->path, VERDICT_UNFIT, "its build ID is %s",
                           entry->build_id ? entry->build_id : "absent");
}

void search_log_add(struct search_log *log, const char *path, enum search_verdict verdict,
                    const char *format, ...)
{
    if (!log)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *remark = xvasprintf(format, arguments);
    va_end(arguments);
    vec_push(&log->attempts, (struct search_attempt){xstrdup(path), verdict, remark});
}

void search_log_deinit(struct search_log *log)
{
    vec_each (attempt, &log->attempts) {
        free(attempt->path);
        free(attempt->remark);
    }
    vec_free(&log->attempts);
}

const struct search_attempt *search_log_first_refusal(const struct search_log *log)
{
    vec_each (attempt, &log->attempts)
        if (attempt->verdict == VERDICT_MISMATCH || attempt->verdict == VERDICT_UNREADABLE)
            return attempt;
    return NULL;
}

struct elf_file *candidate_open(const struct catalog *catalog, const struct catalog_entry *entry,
                                struct search_log *log)
{
    struct elf_file *file = NULL;
    AUTO(error_destroy) struct error *error = catalog_open(catalog, entry, &file);
    if (!error)
        return file;
    const int code = error->system_code;
    struct stat status;
    if (code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG)
        search_log_add(log, entry->path, VERDICT_ABSENT, "no such file");
    else if (stat(entry->path, &status) == 0 && !S_ISREG(status.st_mode))
        search_log_add(log, entry->path, VERDICT_ABSENT, "not a regular file");
    else if (code)
        search_log_add(log, entry->path, VERDICT_UNREADABLE, "%s", strerror(code));
    else if (text_starts_with(error->message, entry->path))
        search_log_add(log, entry->path, VERDICT_UNREADABLE, "it%s",
                       error->message + strlen(entry->path));
    else
        search_log_add(log, entry->path, VERDICT_UNREADABLE, "%s", error->message);
    return NULL;
}

void binary_files_deinit(struct binary_files *files)
{
    elf_file_close(files->code);
    elf_file_close(files->debug);
    *files = (struct binary_files){0};
}

/* Walking a directory for a catalog, breadth first and in order of name. */
#include <sys/stat.h>

#include "lib/archive/kinds.h"
#include "lib/base/directory.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/finder/catalog.h"

#define SMALLEST_ELF_FILE 52

struct tree_walk {
    struct catalog *catalog;
    const struct observer *observer;
    char *real_root;
    text_list directories; /* Still to be read. */
    text_list links;       /* To directories; followed last, so that real names come first. */
    bool has_left_root;
    uint64_t bytes_seen;
};

static bool is_among(const char *path, const char *const *directories)
{
    for (; *directories; directories++)
        if (path_is_within(path, *directories))
            return true;
    return false;
}

/*
 * An absolute link in a copied sysroot leads into this machine's own system, and a link upwards
 * into everything. Any other link out of the tree was made on purpose.
 */
static bool is_worth_following(const struct tree_walk *walk, const char *link)
{
    static const char *const system[] = {"/bin",   "/boot",    "/dev",     "/etc",  "/lib",
                                         "/lib64", "/proc",    "/run",     "/sbin", "/sys",
                                         "/usr",   "/var/lib", "/var/log", NULL};
    AUTO_FREE char *target = realpath(link, NULL);
    return target && !path_is_within(walk->real_root, target) && !is_among(target, system) &&
           strchr(target + 1, '/');
}

static bool is_new_directory(struct catalog *catalog, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           !map_put(&catalog->seen_directories, catalog_file_key(&status), catalog);
}

/* 0 if the file cannot be read. */
static size_t read_start(const char *path, uint8_t *bytes, size_t size)
{
    AUTO_CLOSE int fd = -1;
    struct stat status;
    AUTO(error_destroy) struct error *error = file_open_regular(path, &fd, &status);
    size_t got;
    return error || file_read_at(fd, 0, bytes, size, &got) != 0 ? 0 : got;
}

static void add_file(struct catalog *catalog, struct catalog_entry entry)
{
    uint8_t bytes[ARCHIVE_SIGNATURE_BYTES];
    const struct cursor start =
        cursor_over(bytes, read_start(entry.path, bytes, sizeof bytes), false);
    if (catalog_may_be_binary(entry.path, start)) {
        catalog_add_file(catalog, entry);
    } else if (archive_kind_of(start) || archive_name_is_usual(entry.path)) {
        entry.path = arena_text(&catalog->texts, entry.path, strlen(entry.path));
        vec_push(&catalog->unopened, entry);
    } else {
        catalog_add_kallsyms(catalog, entry);
    }
}

static void visit(struct tree_walk *walk, const char *directory, const char *name)
{
    AUTO_FREE char *path = path_join(directory, name);
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    const bool is_link = S_ISLNK(status.st_mode);
    if (is_link && stat(path, &status) != 0)
        return;
    if (S_ISDIR(status.st_mode)) {
        static const char *const not_files[] = {"/dev", "/proc", "/sys", NULL};
        const bool is_at_top = text_equals(walk->real_root, "/") && is_among(path, not_files);
        if (is_link)
            vec_push(&walk->links, TAKE(path));
        else if (!is_at_top && !text_equals(name, ".git"))
            vec_push(&walk->directories, TAKE(path));
    } else if (S_ISREG(status.st_mode) && status.st_size >= SMALLEST_ELF_FILE) {
        AUTO_FREE char *target = is_link ? realpath(path, NULL) : NULL;
        const bool is_outside =
            walk->has_left_root || (target && !path_is_within(target, walk->real_root));
        add_file(walk->catalog, (struct catalog_entry){path, .is_outside = is_outside});
        walk->bytes_seen += (uint64_t)status.st_size;
        observer_progress(walk->observer, "scanning for binaries", walk->bytes_seen, 0);
    }
}

/* False at the limit. */
static bool read_directories(struct tree_walk *walk)
{
    for (size_t next = 0; next < walk->directories.count; next++) {
        AUTO_FREE char *directory = TAKE(walk->directories.items[next]);
        if (!is_new_directory(walk->catalog, directory))
            continue;
        SCOPED(text_list_deinit) text_list names = directory_names(directory);
        walk->catalog->files_seen += names.count;
        if (walk->catalog->files_seen > LIMIT_SCANNED_FILES)
            return false;
        vec_each (name, &names)
            visit(walk, directory, *name);
    }
    walk->directories.count = 0;
    return true;
}

static void walk_deinit(struct tree_walk *walk)
{
    free(walk->real_root);
    text_list_deinit(&walk->directories);
    text_list_deinit(&walk->links);
}

struct error *catalog_add_tree(struct catalog *catalog, const char *root,
                               const struct observer *observer)
{
    SCOPED(walk_deinit) struct tree_walk walk = {catalog, observer, realpath(root, NULL)};
    if (!walk.real_root)
        return NULL;
    vec_push(&walk.directories, xstrdup(root));
    bool is_within_limit = read_directories(&walk);
    walk.has_left_root = true;
    for (size_t i = 0; is_within_limit && i < walk.links.count; i++) {
        if (is_worth_following(&walk, walk.links.items[i])) {
            vec_push(&walk.directories, TAKE(walk.links.items[i]));
            is_within_limit = read_directories(&walk);
        }
    }
    if (is_within_limit)
        return NULL;
    return error_new(ERROR_LIMIT, "stopped scanning %s after %zu files; give a smaller directory",
                     root, LIMIT_SCANNED_FILES);
}

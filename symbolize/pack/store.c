#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "lib/base/directory.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "symbolize/pack/destination.h"

#define COPY_STEP_BYTES (16 * MIB)

struct store {
    struct pack_destination destination;
    char *path;
    int fd;
};

/* One build's directory, locked against other jobs for as long as it is open. */
struct shelf {
    char *path;
    int fd;
};

static void shelf_deinit(struct shelf *shelf)
{
    file_close(&shelf->fd);
    free(shelf->path);
}

static struct error *shelf_open(const struct store *store, const char *key, struct shelf *shelf)
{
    shelf->path = path_join(store->path, key);
    if (mkdirat(store->fd, key, 0777) != 0 && errno != EEXIST)
        return error_system(errno, "cannot create %s", shelf->path);
    shelf->fd = openat(store->fd, key, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (shelf->fd < 0 && (errno == ELOOP || errno == ENOTDIR))
        return error_hint(
            error_new(ERROR_INPUT, "%s is a link or a file, not a directory", shelf->path),
            "remove it; nothing is packed through a link");
    if (shelf->fd < 0)
        return error_system(errno, "cannot open %s", shelf->path);
    /* Where locks do not work, a race can cost an upgrade, but never a whole file. */
    while (flock(shelf->fd, LOCK_EX) != 0 && errno == EINTR)
        continue;
    return NULL;
}

/* NULL unless it is a sound ELF file, and not a link to one. */
static struct elf_file *open_stored(const struct shelf *shelf, const char *name)
{
    struct stat status;
    if (fstatat(shelf->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    AUTO_CLOSE int fd = openat(shelf->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct elf_file *file = NULL;
    if (fd >= 0)
        error_destroy(elf_file_open_fd(fd, name, &file));
    return file;
}

/* Copies the very bytes that were verified, and not whatever the path leads to by now. */
static struct error *write_file(const struct shelf *shelf, const char *name, struct elf_file *file)
{
    AUTO_FREE char *path = path_join(shelf->path, name);
    AUTO(output_destroy) struct output *output = NULL;
    TRY(output_open_in(shelf->fd, name, path, &output));
    for (struct cursor bytes = elf_file_bytes(file); bytes.left;) {
        const struct cursor step = cursor_take(&bytes, MIN_OF(bytes.left, COPY_STEP_BYTES));
        output_write(output, step.next, step.left);
        elf_file_release_pages(file);
    }
    return output_commit(output);
}

static bool has_same_bytes(const struct elf_file *one, const struct elf_file *other)
{
    const struct cursor bytes = elf_file_bytes(one), other_bytes = elf_file_bytes(other);
    return bytes.left == other_bytes.left && memcmp(bytes.next, other_bytes.next, bytes.left) == 0;
}

/* How a file compares with those of its build that are on the shelf. */
struct standing {
    char *equal;     /* A file that serves at least as well, or NULL. */
    text_list worse; /* Files of its kind that it replaces. */
};

static void standing_deinit(struct standing *standing)
{
    free(standing->equal);
    text_list_deinit(&standing->worse);
}

static void compare_with(const struct shelf *shelf, const char *name, const struct build_file *item,
                         struct standing *standing)
{
    AUTO(elf_file_close) struct elf_file *stored = open_stored(shelf, name);
    if (!stored)
        return;
    const bool has_code = elf_file_has_code(item->file);
    const bool is_same_build = elf_file_is_same_build(stored, item->file);
    const bool serves = is_same_build ? (elf_file_has_code(stored) || !has_code) &&
                                            elf_file_merit(stored) >= elf_file_merit(item->file)
                                      : has_same_bytes(stored, item->file);
    if (serves && !standing->equal)
        standing->equal = xstrdup(name);
    else if (!serves && is_same_build && elf_file_has_code(stored) == has_code)
        vec_push(&standing->worse, xstrdup(name));
}

static struct standing find_standing(const struct shelf *shelf, const struct build_file *item)
{
    struct standing standing = {0};
    if (item->role == ROLE_SPLIT_DWARF) {
        compare_with(shelf, item->name, item, &standing);
        return standing;
    }
    SCOPED(text_list_deinit) text_list names = directory_names(shelf->path);
    vec_each (name, &names)
        if ((*name)[0] != '.' && !text_ends_with(*name, ".dwo"))
            compare_with(shelf, *name, item, &standing);
    return standing;
}

static struct error *put_file(struct store *store, const struct build_file *item)
{
    SCOPED(shelf_deinit) struct shelf shelf = {.fd = -1};
    TRY(shelf_open(store, item->key, &shelf));
    SCOPED(standing_deinit) struct standing standing = find_standing(&shelf, item);
    struct pack_tally *tally = &store->destination.tally;
    if (standing.equal) {
        /* The same build under a second name costs only a link, where the file system has them. */
        const bool is_linked = item->role == ROLE_BINARY &&
                               linkat(shelf.fd, standing.equal, shelf.fd, item->name, 0) == 0;
        (void)is_linked;
        tally->present++;
        return NULL;
    }
    /* pprof takes the first file that it meets, so no stripped copy may stay under any name. */
    vec_each (name, &standing.worse)
        TRY(write_file(&shelf, *name, item->file));
    if (!text_list_contains(&standing.worse, item->name))
        TRY(write_file(&shelf, item->name, item->file));
    *(standing.worse.count ? &tally->upgraded : &tally->added) += 1;
    tally->bytes += elf_file_bytes(item->file).left;
    return NULL;
}

static struct error *put(struct pack_destination *destination, const struct build_files *build)
{
    vec_each (item, &build->files)
        TRY(put_file((struct store *)destination, item));
    return NULL;
}

/* A recorded command may have cleaned the folder meanwhile. */
static struct error *finish(struct pack_destination *destination)
{
    const struct store *store = (struct store *)destination;
    struct stat filled, named;
    if (fstat(store->fd, &filled) == 0 && stat(store->path, &named) == 0 &&
        filled.st_dev == named.st_dev && filled.st_ino == named.st_ino)
        return NULL;
    return error_hint(error_new(ERROR_SYSTEM,
                                "%s was removed or replaced while it was being filled",
                                store->path),
                      "pack into a folder that nothing cleans");
}

static void destroy(struct pack_destination *destination)
{
    struct store *store = (struct store *)destination;
    file_close(&store->fd);
    free(store->path);
    free(store);
}

static void make_directories(const char *path)
{
    AUTO_FREE char *prefix = xstrdup(path);
    for (char *slash = prefix; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(prefix, 0777);
    }
}

struct error *store_open(const char *path, struct pack_destination **destination)
{
    static const struct pack_destination_calls calls = {put, finish, destroy};
    make_directories(path);
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return error_system(errno, "cannot create %s", path);
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_system(errno, "cannot pack into %s", path);
    struct store *store = NEW(struct store);
    *store = (struct store){{&calls}, xstrdup(path), fd};
    *destination = &store->destination;
    return NULL;
}

#include "converter/replay/local_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#ifdef __linux__
#include <sys/sysmacros.h>
#endif

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/lines.h"
#include "lib/base/text.h"

static bool is_on_device(const struct stat *status, const struct file_identity *mapped)
{
    return (uint32_t)major(status->st_dev) == mapped->major &&
           (uint32_t)minor(status->st_dev) == mapped->minor;
}

/* On btrfs and overlayfs, the kernel gives a mapping another device than stat does. */
static bool maps_as(int fd, const struct file_identity *mapped)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED && errno == ENOMEM)
        out_of_memory();
    if (page == MAP_FAILED)
        return false;
    AUTO_VEC byte_buffer text = {0};
    error_destroy(file_read_all("/proc/self/maps", LIMIT_TEXT_BYTES, &text));
    munmap(page, 1);
    AUTO_FREE char *start = xasprintf("%08" PRIxPTR "-", (uintptr_t)page);
    AUTO_FREE char *identity = xasprintf(" %02" PRIx32 ":%02" PRIx32 " %" PRIu64 " ", mapped->major,
                                         mapped->minor, mapped->inode);
    struct lines lines = lines_over(&text);
    for (const char *line; (line = lines_next(&lines));)
        if (text_starts_with(line, start))
            return strstr(line, identity);
    return false;
}

/* A deleted file's inode number is soon used again, with a new generation. */
static bool has_other_generation(int fd, const struct file_identity *mapped)
{
#ifdef __linux__
    union {
        long room;
        uint32_t value;
    } generation = {0};
    const unsigned long get_generation = _IOR('v', 1, long);
    return mapped->generation && ioctl(fd, get_generation, &generation) == 0 &&
           generation.value != (uint32_t)mapped->generation;
#else
    (void)fd;
    (void)mapped;
    return false;
#endif
}

/* `cp -p` sets the time of writing back, and perf's build-ID cache touches the other by a link. */
static bool may_have_changed_since(const struct stat *status, uint64_t time)
{
    return file_modified(status) > time || (file_changed(status) > time && status->st_nlink == 1);
}

int local_file_open(const char *path, const struct file_identity *mapped, uint64_t written)
{
    AUTO_CLOSE int fd = -1;
    struct stat status;
    if (!mapped->inode || path[0] != '/')
        return -1;
    AUTO(error_destroy) struct error *error = file_open_regular(path, &fd, &status);
    if (error || status.st_ino != mapped->inode ||
        (written && may_have_changed_since(&status, written)) || has_other_generation(fd, mapped))
        return -1;
    /* gperftools lists every file on device 0. */
    const bool lacks_device = !mapped->major && !mapped->minor;
    return lacks_device || is_on_device(&status, mapped) || maps_as(fd, mapped) ? file_take(&fd)
                                                                                : -1;
}

bool local_file_was_replaced(const char *path, const struct file_identity *mapped, uint64_t from,
                             uint64_t to)
{
    struct stat status;
    if (!mapped->inode || stat(path, &status) != 0 || !is_on_device(&status, mapped))
        return false;
    const uint64_t time = file_changed(&status);
    return time > from && time <= to && status.st_ino != mapped->inode;
}

bool local_file_was_written(const char *path, const struct file_identity *mapped, uint64_t from,
                            uint64_t to)
{
    struct stat status;
    return mapped->inode && stat(path, &status) == 0 && is_on_device(&status, mapped) &&
           status.st_ino == mapped->inode && file_modified(&status) > from &&
           file_modified(&status) <= to;
}

bool local_file_is_other(const char *path, const struct file_identity *mapped)
{
    struct stat status;
    return mapped->inode && stat(path, &status) == 0 && is_on_device(&status, mapped) &&
           status.st_ino != mapped->inode;
}

#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/background.h"
#include "lib/base/clock.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

#define READ_STEP (64 * KIB)
/* A download holds the most at once: sockets, its cache and its log. */
#define SPARE_DESCRIPTORS 12

void file_close(int *fd)
{
    if (*fd >= 0)
        close(file_take(fd));
}

int file_take(int *fd)
{
    const int taken = *fd;
    *fd = -1;
    return taken;
}

/* Counts without taking any, which another thread might need meanwhile. */
static bool has_spare_descriptors(rlim_t limit)
{
    int spare = 0;
    for (int fd = (int)MIN_OF(limit, INT32_MAX); fd > 0 && spare < SPARE_DESCRIPTORS; fd--)
        spare += fcntl(fd - 1, F_GETFD) < 0;
    return spare == SPARE_DESCRIPTORS;
}

void file_require_spare_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || has_spare_descriptors(limit.rlim_cur))
        return;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0 || !has_spare_descriptors(limit.rlim_cur))
        out_of_descriptors();
}

static struct error *require_regular(const char *path, const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        return NULL;
    return error_new(ERROR_INPUT, "%s is %s", path,
                     S_ISDIR(status->st_mode) ? "a directory" : "not a regular file");
}

struct error *file_open_regular(const char *path, int *fd, struct stat *status)
{
    /* Opening a device can have effects of its own, so look first, and again after the race. */
    if (stat(path, status) != 0)
        return error_system(errno, "cannot open %s", path);
    TRY(require_regular(path, status));
    AUTO_CLOSE int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (opened < 0 || fstat(opened, status) != 0)
        return error_system(errno, "cannot open %s", path);
    TRY(require_regular(path, status));
    *fd = file_take(&opened);
    return NULL;
}

static int open_scratch_in(const char *directory)
{
    AUTO_FREE char *path = xasprintf("%s/perfport-XXXXXX", directory);
    SCOPED(signals_release) const sigset_t before = signals_hold();
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

struct error *file_open_scratch(int *fd)
{
    /* /var/tmp is ahead of /tmp, which on a device is often held in memory. */
    const char *const directories[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", "."};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        *fd = directories[i] && *directories[i] ? open_scratch_in(directories[i]) : -1;
        if (*fd >= 0)
            return NULL;
    }
    return error_hint(error_system(errno, "cannot create a temporary file"),
                      "set TMPDIR to a writable directory");
}

static int read_fully(int fd, const uint64_t *offset, uint8_t *bytes, size_t size, size_t *got)
{
    for (*got = 0; *got < size;) {
        const ssize_t count = offset ? pread(fd, bytes + *got, size - *got, (off_t)(*offset + *got))
                                     : read(fd, bytes + *got, size - *got);
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int file_read(int fd, void *bytes, size_t size, size_t *got)
{
    return read_fully(fd, NULL, bytes, size, got);
}

int file_read_at(int fd, uint64_t offset, void *bytes, size_t size, size_t *got)
{
    *got = 0;
    return offset > INT64_MAX / 2 ? 0 : read_fully(fd, &offset, bytes, size, got);
}

int file_write(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(fd, (const uint8_t *)bytes + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count == 0 ? ENOSPC : errno;
    }
    return 0;
}

struct error *file_read_all(const char *path, size_t limit, byte_buffer *contents)
{
    AUTO_CLOSE int fd = -1;
    struct stat status;
    TRY(file_open_regular(path, &fd, &status));
    for (size_t total = 0, got = READ_STEP; got == READ_STEP;) {
        vec_reserve(contents, READ_STEP);
        const int code = file_read(fd, contents->items + contents->count, READ_STEP, &got);
        if (code)
            return error_system(code, "cannot read %s", path);
        contents->count += got;
        total += got;
        if (total > limit)
            return error_new(ERROR_LIMIT, "%s is over %s", path, text_size(limit).text);
    }
    return NULL;
}

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

uint64_t file_modified(const struct stat *status)
{
    return clock_nanos_of(status->st_mtim);
}

uint64_t file_changed(const struct stat *status)
{
    return clock_nanos_of(status->st_ctim);
}

uint64_t file_created(const char *path)
{
#ifdef STATX_BTIME
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) == 0 && (status.stx_mask & STATX_BTIME))
        return clock_nanos_of((struct timespec){.tv_sec = status.stx_btime.tv_sec,
                                                .tv_nsec = status.stx_btime.tv_nsec});
#else
    (void)path;
#endif
    return 0;
}

bool file_is_same(const char *path, const char *other_path)
{
    struct stat one, other;
    return stat(path, &one) == 0 && stat(other_path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

#include "record/file/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "lib/base/background.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/perfdata/format.h"

#define LARGEST_COPY_STEP (1 << 30)

static struct error *cannot_write(const char *name, int code)
{
    return error_hint(error_system(code, "cannot write %s", name), "choose another place with -o");
}

static struct error *accept_stream(struct recording_file *destination, int fd)
{
    if (fd < 0)
        return cannot_write(destination->name, errno);
    destination->fd = fd;
    destination->is_stream = true;
    if (isatty(fd))
        return error_hint(error_new(ERROR_USAGE, "a recording is not for a terminal"),
                          "pipe it to another program, or name a file with -o");
    return NULL;
}

static char *temporary_pattern(const struct recording_file *destination)
{
    AUTO_FREE char *directory = path_directory(destination->path);
    return xasprintf("%s/.perfport-XXXXXX", directory);
}

struct error *destination_open(struct recording_file *destination, const char *path)
{
    const bool is_standard = text_equals(path, "-");
    *destination =
        (struct recording_file){.fd = -1, .name = is_standard ? "standard output" : path};
    if (is_standard)
        return accept_stream(destination, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return cannot_write(path, errno);
    if (exists && !S_ISREG(status.st_mode))
        return accept_stream(destination, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));

    destination->path = exists ? realpath(path, NULL) : xstrdup(path);
    if (!destination->path)
        return cannot_write(path, errno);
    /* It has no name until sampling works, so that no signal or failure leaves one behind. */
    AUTO_FREE char *pattern = temporary_pattern(destination);
    SCOPED(signals_release) sigset_t earlier_mask = signals_hold();
    destination->fd = mkostemp(pattern, O_CLOEXEC);
    if (destination->fd < 0)
        return cannot_write(path, errno);
    unlink(pattern);
    return NULL;
}

bool destination_is_standard_output(const struct recording_file *destination)
{
    struct stat ours, standard;
    return fstat(destination->fd, &ours) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
           !S_ISCHR(ours.st_mode) && ours.st_dev == standard.st_dev &&
           ours.st_ino == standard.st_ino;
}

/* Returns errno or 0. */
static int copy_contents(int from, int to)
{
    for (off_t offset = 0;;) {
        const ssize_t count = sendfile(to, from, &offset, LARGEST_COPY_STEP);
        if (count <= 0)
            return count ? errno : 0;
    }
}

/* It is copied, since not every file system can link it. It holds little but the header yet. */
static struct error *give_temporary_name(struct recording_file *destination)
{
    AUTO_FREE char *path = temporary_pattern(destination);
    AUTO_CLOSE int copy = mkostemp(path, O_CLOEXEC);
    if (copy < 0)
        return cannot_write(destination->name, errno);
    destination->temporary_path = TAKE(path);
    const int code = copy_contents(destination->fd, copy);
    if (code)
        return cannot_write(destination->name, code);
    file_close(&destination->fd);
    destination->fd = file_take(&copy);
    return NULL;
}

/* What had the name NAME.old waits under a temporary one, in case it has to come back. */
static struct error *keep_earlier(struct recording_file *destination)
{
    const char *path = destination->path;
    AUTO_FREE char *old_path = xasprintf("%s.old", path);
    AUTO_FREE char *spare_path = xasprintf("%s.old", destination->temporary_path);
    struct stat status;
    const bool has_older =
        lstat(old_path, &status) == 0 && !S_ISDIR(status.st_mode) && !rename(old_path, spare_path);
    if (rename(path, old_path) != 0) {
        const int code = errno;
        if (has_older)
            rename(spare_path, old_path);
        return error_hint(error_system(code, "cannot keep the earlier %s as %s", path, old_path),
                          "choose another name with -o");
    }
    destination->old_path = TAKE(old_path);
    destination->spare_path = has_older ? TAKE(spare_path) : NULL;
    return NULL;
}

struct error *destination_publish(struct recording_file *destination)
{
    if (destination->is_stream)
        return NULL;
    TRY(give_temporary_name(destination));
    struct stat status;
    /* An empty file, such as mktemp makes, is no earlier recording. */
    if (stat(destination->path, &status) == 0 && status.st_size)
        TRY(keep_earlier(destination));
    if (rename(destination->temporary_path, destination->path) != 0)
        return cannot_write(destination->name, errno);
    free(destination->temporary_path);
    destination->temporary_path = xstrdup(destination->path);
    return NULL;
}

void destination_confirm(struct recording_file *destination)
{
    if (destination->spare_path)
        unlink(destination->spare_path);
    free(TAKE(destination->spare_path));
    free(TAKE(destination->old_path));
    free(TAKE(destination->temporary_path));
}

void destination_sync_name(const struct recording_file *destination)
{
    AUTO_FREE char *directory = path_directory(destination->path);
    AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        fsync(fd);
}

static struct error *write_again(const struct recording_file *destination)
{
    AUTO_CLOSE int fd =
        open(destination->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int code = fd < 0 ? errno : copy_contents(destination->fd, fd);
    if (!code && fdatasync(fd) != 0 && errno != EINVAL)
        code = errno;
    if (code && fd >= 0)
        unlink(destination->path);
    if (!code)
        return NULL;
    return error_hint(
        error_system(code,
                     "%s was removed or replaced during the recording, and cannot be written again",
                     destination->name),
        "choose a place with -o that the command leaves alone");
}

static struct error *overwritten(const struct recording_file *destination)
{
    return error_hint(
        error_new(ERROR_SYSTEM, "%s was overwritten during the recording", destination->name),
        "choose a place with -o that the command leaves alone");
}

struct error *destination_check_size(struct recording_file *destination, uint64_t size)
{
    struct stat status;
    if (fstat(destination->fd, &status) == 0 && (uint64_t)status.st_size != size)
        destination->was_overwritten = true;
    return destination->was_overwritten ? overwritten(destination) : NULL;
}

struct error *destination_verify(const struct recording_file *destination, uint64_t size,
                                 const struct observer *observer)
{
    struct stat ours, named;
    if (fstat(destination->fd, &ours) != 0)
        return cannot_write(destination->name, errno);
    uint64_t magic = 0;
    if (destination->was_overwritten || (uint64_t)ours.st_size < size ||
        pread(destination->fd, &magic, sizeof magic, 0) < 0 || magic != PERFDATA_MAGIC)
        return overwritten(destination);
    if (stat(destination->path, &named) == 0 && named.st_dev == ours.st_dev &&
        named.st_ino == ours.st_ino)
        return NULL;
    TRY(write_again(destination));
    observer_tell(observer, NOTICE_WARNING,
                  "%s was removed during the recording, and has been written again",
                  destination->name);
    return NULL;
}

void destination_deinit(struct recording_file *destination)
{
    if (destination->temporary_path)
        unlink(destination->temporary_path);
    if (destination->old_path && rename(destination->old_path, destination->path) == 0 &&
        destination->spare_path)
        rename(destination->spare_path, destination->old_path);
    free(TAKE(destination->spare_path));
    free(TAKE(destination->old_path));
    free(TAKE(destination->temporary_path));
    free(TAKE(destination->path));
    file_close(&destination->fd);
}

#include "lib/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/background.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

#define BUFFER_BYTES (64 * KIB)
#define MOST_LINKS 40

struct output {
    char *name;        /* For messages. */
    char *destination; /* NULL when written directly. */
    int directory;     /* What the destination is relative to. */
    int fd;
    int failure; /* The first errno. */
    bool keeps_inode, reader_may_leave;
    byte_buffer pending;
};

/* Unlike realpath, this follows a link whose target does not exist yet. */
static char *follow_links(const char *path)
{
    char *current = xstrdup(path);
    for (int i = 0; i < MOST_LINKS; i++) {
        char target[4096];
        const ssize_t length = readlink(current, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        AUTO_FREE char *directory = path_directory(current);
        free(current);
        current = target[0] == '/' ? xstrdup(target) : xasprintf("%s/%s", directory, target);
    }
    return current;
}

static char *temporary_name(const char *destination)
{
    AUTO_FREE char *directory = path_directory(destination);
    return xasprintf("%s/.perfport-%ld-%llx", directory, (long)getpid(),
                     (unsigned long long)clock_nanos(CLOCK_MONOTONIC));
}

static int open_unnamed(int base, const char *destination)
{
#ifdef O_TMPFILE
    AUTO_FREE char *directory = path_directory(destination);
    const int unnamed = openat(base, directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (unnamed >= 0)
        return unnamed;
#endif
    AUTO_FREE char *path = temporary_name(destination);
    SCOPED(signals_release) const sigset_t before = signals_hold();
    const int fd = openat(base, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0)
        unlinkat(base, path, 0);
    return fd;
}

struct error *output_open(const char *path, struct output **output)
{
    AUTO(output_destroy) struct output *opened = NEW(struct output);
    const bool is_standard = text_equals(path, "-") || text_equals(path, "/dev/stdout");
    opened->name = xstrdup(is_standard ? "standard output" : path);
    struct stat status;
    if (is_standard) {
        opened->fd = dup(STDOUT_FILENO);
    } else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        opened->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else {
        opened->destination = follow_links(path);
        opened->directory = AT_FDCWD;
        opened->fd = open_unnamed(AT_FDCWD, opened->destination);
    }
    if (opened->fd < 0)
        return error_system(errno, "cannot write %s", opened->name);
    *output = TAKE(opened);
    return NULL;
}

struct error *output_open_text(const char *path, struct output **output)
{
    TRY(output_open(path, output));
    (*output)->reader_may_leave = true;
    return NULL;
}

bool output_reader_left(const struct output *output)
{
    return output->reader_may_leave && output->failure == EPIPE;
}

void output_keep_inode(struct output *output)
{
    output->keeps_inode = true;
}

struct error *output_open_in(int directory, const char *name, const char *shown_name,
                             struct output **output)
{
    AUTO(output_destroy) struct output *opened = NEW(struct output);
    opened->name = xstrdup(shown_name);
    opened->destination = xstrdup(name);
    opened->directory = directory;
    opened->fd = open_unnamed(directory, name);
    if (opened->fd < 0)
        return error_system(errno, "cannot write %s", opened->name);
    *output = TAKE(opened);
    return NULL;
}

static void write_through(struct output *output, const void *bytes, size_t size)
{
    if (!output->failure)
        output->failure = file_write(output->fd, bytes, size);
}

static void flush(struct output *output)
{
    write_through(output, output->pending.items, output->pending.count);
    output->pending.count = 0;
}

void output_write(struct output *output, const void *bytes, size_t size)
{
    if (output->pending.count + size > BUFFER_BYTES)
        flush(output);
    if (size > BUFFER_BYTES)
        write_through(output, bytes, size);
    else
        buffer_append(&output->pending, bytes, size);
}

void output_print(struct output *output, const char *text)
{
    output_write(output, text, strlen(text));
}

void output_printf(struct output *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    output_print(output, text);
}

static int copy_contents(int from, int to)
{
    AUTO_FREE uint8_t *block = xcalloc(BUFFER_BYTES, 1);
    size_t got = BUFFER_BYTES;
    int code = 0;
    for (uint64_t offset = 0; !code && got == BUFFER_BYTES; offset += got) {
        code = file_read_at(from, offset, block, BUFFER_BYTES, &got);
        code = code ? code : file_write(to, block, got);
    }
    return code;
}

/* Linux can link a file that never had a name, under one that is free. */
static bool link_as(int fd, int base, const char *path)
{
    char own_link[32];
    (void)snprintf(own_link, sizeof own_link, "/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, own_link, base, path, AT_SYMLINK_FOLLOW) == 0;
}

static int give_name(int fd, int base, const char *path)
{
    if (link_as(fd, base, path))
        return 0;
    const int copy = openat(base, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (copy < 0)
        return errno;
    const int code = copy_contents(fd, copy);
    return close(copy) != 0 && !code ? errno : code;
}

/* Some file systems have none. */
static int set_permissions(int directory, const char *path, mode_t mode)
{
    const int code = fchmodat(directory, path, mode, 0) == 0 ? 0 : errno;
    return code == EPERM || code == ENOTSUP || code == ENOSYS ? 0 : code;
}

static int replace(const struct output *output)
{
    AUTO_FREE char *temporary = temporary_name(output->destination);
    const int base = output->directory;
    int code = give_name(output->fd, base, temporary);
    struct stat replaced;
    if (!code && fstatat(base, output->destination, &replaced, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(replaced.st_mode))
        code = set_permissions(base, temporary, replaced.st_mode & 0777);
    if (!code && renameat(base, temporary, base, output->destination) != 0)
        code = errno;
    if (code)
        unlinkat(base, temporary, 0);
    return code;
}

static int refill(int from, int to)
{
    const int code = copy_contents(from, to);
    return code && ftruncate(to, 0) != 0 ? errno : code;
}

static int publish(const struct output *output)
{
    /* A new file needs no temporary name, so that not even SIGKILL can leave one. */
    if (link_as(output->fd, output->directory, output->destination))
        return 0;
    SCOPED(signals_release) const sigset_t before = signals_hold();
    AUTO_CLOSE int existing =
        output->keeps_inode ? open(output->destination, O_WRONLY | O_TRUNC | O_CLOEXEC) : -1;
    return existing >= 0 ? refill(output->fd, existing) : replace(output);
}

struct error *output_commit(struct output *output)
{
    flush(output);
    if (!output->failure && output->destination)
        output->failure = publish(output);
    if (!output->failure || output_reader_left(output))
        return NULL;
    return error_system(output->failure, "cannot write %s", output->name);
}

void output_destroy(struct output *output)
{
    if (!output)
        return;
    file_close(&output->fd);
    vec_free(&output->pending);
    free(output->name);
    free(output->destination);
    free(output);
}

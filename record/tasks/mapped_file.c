#include "record/tasks/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/elf/identity.h"
#include "lib/finder/finder.h"
#include "record/host/proc.h"

/* A file that was just made may soon be made again, in place, as builds and test loops do. */
#define YOUNG_NANOS (60 * NANOS_PER_SECOND)
#define LARGEST_COPIED_BYTES (MIB)

enum route {
    ROUTE_MAPPING, /* Needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
    ROUTE_ROOT,
    ROUTE_EXECUTABLE,
    ROUTE_RELATIVES_ROOT,
    ROUTE_OUR_ROOT,
    ROUTE_COUNT,
};

char *path_before_deletion(const char *path)
{
    const size_t cut = text_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
    return xstrndup(path, strlen(path) - cut);
}

static int open_below_root_of(uint32_t pid, const char *path)
{
    AUTO_CLOSE int root = pid ? proc_open_root(pid) : -1;
    return root < 0 ? -1 : proc_open_file_in(root, path);
}

static int open_by(enum route route, const struct task_change *change, uint32_t relative)
{
    /* The thread, since a process whose first thread has ended shows no memory and no root. */
    const uint32_t tid = change->origin.tid;
    AUTO_FREE char *link = NULL;
    switch (route) {
    case ROUTE_MAPPING:
        link = xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, change->mapping.start,
                         change->mapping.end);
        return proc_open_file(link);
    case ROUTE_ROOT:
        return open_below_root_of(tid, change->text);
    case ROUTE_EXECUTABLE:
        link = xasprintf("/proc/%u/exe", tid);
        return proc_open_file(link);
    case ROUTE_RELATIVES_ROOT:
        return open_below_root_of(relative, change->text);
    default:
        return proc_open_file(change->text);
    }
}

/* A time in the future, on a device whose clock is behind, gives an age beyond any limit. */
static uint64_t age_of(const struct stat *status)
{
    return clock_nanos(CLOCK_REALTIME) - file_modified(status);
}

static struct elf_file *read_copy(int fd, uint64_t offset, size_t size, const char *name)
{
    AUTO_FREE uint8_t *bytes = xmalloc(size + 1);
    struct elf_file *elf = NULL;
    size_t got;
    if (file_read_at(fd, offset, bytes, size, &got) == 0)
        error_destroy(elf_file_open_memory(bytes, got, name, &elf));
    return elf;
}

struct elf_file *mapped_memory_read(const struct task_change *change)
{
    const uint64_t size = change->mapping.end - change->mapping.start;
    AUTO_FREE char *path = xasprintf("/proc/%u/mem", change->origin.tid);
    AUTO_CLOSE int fd = size <= LARGEST_COPIED_BYTES ? proc_open_file(path) : -1;
    return fd < 0 ? NULL : read_copy(fd, change->mapping.start, (size_t)size, change->text);
}

void mapped_file_read(struct mapped_file *file, const char *name)
{
    if (file->elf)
        return;
    file->is_copy = (uint64_t)file->status.st_size <= LARGEST_COPIED_BYTES &&
                    age_of(&file->status) < YOUNG_NANOS;
    if (file->is_copy)
        file->elf = read_copy(file->fd, 0, (size_t)file->status.st_size, name);
    else
        error_destroy(elf_file_open_fd(file->fd, name, &file->elf));
}

static bool has_build_id(struct mapped_file *file, const struct task_change *change)
{
    const char *wanted = change->mapping.build_id.hex;
    mapped_file_read(file, change->text);
    const char *actual = file->elf ? elf_file_build_id(file->elf) : NULL;
    return actual && build_id_matches(wanted, actual);
}

static bool has_inode(const struct mapped_file *file, const struct task_change *change,
                      enum route route)
{
    const struct memory_mapping *mapping = &change->mapping;
    /*
     * On overlayfs and btrfs, stat gives another device than the mapping does. So it is compared
     * only below our own root, where the path may lead to another file system altogether.
     */
    const bool is_same_device =
        file->status.st_dev == makedev(mapping->identity.major, mapping->identity.minor);
    return file->status.st_ino == mapping->identity.inode &&
           (route != ROUTE_OUR_ROOT || is_same_device);
}

bool mapped_file_open(const struct task_change *change, uint32_t relative, struct mapped_file *file)
{
    for (enum route route = 0; route < ROUTE_COUNT; route++) {
        *file = (struct mapped_file){.fd = open_by(route, change, relative)};
        if (file->fd >= 0 && fstat(file->fd, &file->status) == 0 &&
            (change->mapping.build_id.hex[0] ? has_build_id(file, change)
                                             : has_inode(file, change, route)))
            return true;
        mapped_file_deinit(file);
    }
    return false;
}

struct mapped_file mapped_file_share(const struct mapped_file *file)
{
    return (struct mapped_file){fcntl(file->fd, F_DUPFD_CLOEXEC, 0), file->status,
                                elf_file_retain(file->elf), file->is_copy};
}

int mapped_file_open_growing(const struct task_change *change)
{
    for (enum route route = 0; route < ROUTE_COUNT; route++) {
        AUTO_CLOSE int fd = open_by(route, change, 0);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == change->mapping.identity.inode)
            return file_take(&fd);
    }
    return -1;
}

bool mapped_file_is_overwritten(const struct mapped_file *file)
{
    struct stat now;
    return file->fd >= 0 && fstat(file->fd, &now) == 0 &&
           (now.st_size != file->status.st_size ||
            file_modified(&now) != file_modified(&file->status));
}

uint64_t mapped_file_settled_age(const struct mapped_file *file)
{
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return 0;
    /* `cp -p` sets the time of writing back, and deleting a file moves the other time on. */
    const uint64_t changed = status.st_nlink ? file_changed(&status) : file_modified(&status);
    const uint64_t now = clock_nanos(CLOCK_REALTIME);
    /* On a device whose clock is behind, old files are from the future. */
    if (changed > now + FILE_TIME_SLACK)
        return UINT64_MAX;
    return now - MIN_OF(changed + FILE_TIME_SLACK, now);
}

void mapped_file_deinit(struct mapped_file *file)
{
    file_close(&file->fd);
    elf_file_close(TAKE(file->elf));
}

static void put_zeros_at_fault(int signal_number, siginfo_t *fault, void *unused)
{
    (void)unused;
    const uintptr_t page_size = getauxval(AT_PAGESZ);
    void *page = (void *)((uintptr_t)fault->si_addr & ~(page_size - 1));
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
        sigaction(signal_number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

void mapped_files_survive_truncation(void)
{
    const struct sigaction action = {.sa_sigaction = put_zeros_at_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

#include "record/host/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/lines.h"
#include "lib/base/text.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FIRST_CPU_TICKS = 14,
    STAT_LAST_CPU_TICKS = 17,
    STAT_THREAD_COUNT = 20,
    STAT_START_TICKS = 22,
    STAT_STACK_TOP = 28,
};

char *proc_read(const char *path)
{
    AUTO_VEC byte_buffer contents = {0};
    AUTO(error_destroy) struct error *error = file_read_all(path, LIMIT_TEXT_BYTES, &contents);
    return error ? NULL : buffer_take_text(&contents);
}

char *proc_read_line(const char *path)
{
    char *text = proc_read(path);
    if (text)
        text[strcspn(text, "\n")] = '\0';
    return text;
}

char *proc_read_of(uint32_t pid, const char *name)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/%s", pid, name);
    return proc_read(path);
}

char *proc_field(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (text_starts_with(line, key)) {
            const char *value = line + strlen(key);
            value += strspn(value, " \t");
            return xstrndup(value, strcspn(value, "\n"));
        }
    }
    return NULL;
}

int64_t proc_read_number(const char *path, int64_t fallback)
{
    AUTO_FREE char *text = proc_read(path);
    return text && *text ? strtoll(text, NULL, 10) : fallback;
}

bool id_list_contains(const id_list *ids, uint32_t id)
{
    vec_each (item, ids)
        if (*item == id)
            return true;
    return false;
}

void proc_list_ids(const char *directory, id_list *ids)
{
    DIR *entries = opendir(directory);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        uint64_t id;
        if (text_parse_decimal(entry->d_name, &id))
            vec_push(ids, (uint32_t)id);
    }
    closedir(entries);
}

void proc_list_threads(uint32_t pid, id_list *tids)
{
    AUTO_FREE char *directory = xasprintf("/proc/%u/task", pid);
    proc_list_ids(directory, tids);
}

static uint32_t last_number_of(const char *status, const char *key, uint32_t fallback)
{
    AUTO_FREE char *numbers = proc_field(status, key);
    if (!numbers)
        return fallback;
    const char *tab = strrchr(numbers, '\t');
    return (uint32_t)strtoul(tab ? tab : numbers, NULL, 10);
}

bool proc_status_of(uint32_t tid, struct proc_status *status)
{
    AUTO_FREE char *text = proc_read_of(tid, "status");
    status->pid = last_number_of(text, "Tgid:", tid);
    status->inner_pid = last_number_of(text, "NStgid:", status->pid);
    status->inner_tid = last_number_of(text, "NSpid:", tid);
    status->user = last_number_of(text, "Uid:", geteuid());
    return text != NULL;
}

static uint64_t nanos_of_ticks(uint64_t ticks)
{
    return ticks * (NANOS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

static uint64_t wall_time_of_ticks(uint64_t ticks)
{
    return clock_nanos(CLOCK_REALTIME) - clock_nanos(CLOCK_BOOTTIME) + nanos_of_ticks(ticks);
}

bool proc_stat_of(uint32_t pid, struct proc_stat *stat)
{
    AUTO_FREE char *text = proc_read_of(pid, "stat");
    /* The name comes before, in parentheses, and may hold anything. */
    char *rest = text ? strrchr(text, ')') : NULL;
    if (!rest || !rest[1])
        return false;
    rest += strlen(") ");
    const bool is_zombie = *rest == 'Z' || *rest == 'X';
    uint64_t fields[STAT_STACK_TOP + 1] = {0};
    for (size_t i = STAT_STATE; i < COUNT_OF(fields); i++)
        fields[i] = strtoull(lines_cut_word(&rest), NULL, 10);
    *stat = (struct proc_stat){
        .has_ended = is_zombie && fields[STAT_THREAD_COUNT] <= 1,
        .parent_pid = (uint32_t)fields[STAT_PARENT],
        .start_ticks = fields[STAT_START_TICKS],
        .start_time = wall_time_of_ticks(fields[STAT_START_TICKS]),
        .stack_top = fields[STAT_STACK_TOP],
    };
    for (size_t i = STAT_FIRST_CPU_TICKS; i <= STAT_LAST_CPU_TICKS; i++)
        stat->cpu_nanos += nanos_of_ticks(fields[i]);
    return true;
}

uint64_t proc_run_delay(uint32_t tid)
{
    AUTO_FREE char *text = proc_read_of(tid, "schedstat");
    const char *second = text ? strchr(text, ' ') : NULL;
    return second ? strtoull(second, NULL, 10) : 0;
}

uint64_t proc_first_seen(uint32_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%u", pid);
    struct stat status;
    return stat(path, &status) == 0 ? file_modified(&status) : UINT64_MAX;
}

int64_t proc_clock_offset(uint32_t pid)
{
    AUTO_FREE char *offsets =
        pid ? proc_read_of(pid, "timens_offsets") : proc_read("/proc/self/timens_offsets");
    AUTO_FREE char *offset = proc_field(offsets, "monotonic");
    if (!offset)
        return 0;
    char *nanos;
    const int64_t seconds = strtoll(offset, &nanos, 10);
    return seconds * (int64_t)NANOS_PER_SECOND + strtoll(nanos, NULL, 10);
}

int proc_open_root(uint32_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/root", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* A descriptor that only names the file, so that opening it has no effect of its own. */
static int locate_in(int root, const char *path, int flags)
{
    const struct open_how how = {.flags = (uint64_t)(O_PATH | O_CLOEXEC | flags),
                                 .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    const int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    /* A seccomp filter that predates the call answers EPERM, and a rename anywhere EAGAIN. */
    if (fd >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
        return fd;
    return openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC | O_NOFOLLOW | flags);
}

int proc_open_directory_in(int root, const char *path)
{
    return locate_in(root, path, O_DIRECTORY);
}

int proc_open_file_in(int root, const char *path)
{
    AUTO_CLOSE int located = locate_in(root, path, 0);
    if (located < 0)
        return -1;
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", located);
    return proc_open_file(link);
}

int proc_open_file(const char *path)
{
    int fd = -1;
    struct stat status;
    error_destroy(file_open_regular(path, &fd, &status));
    return fd;
}

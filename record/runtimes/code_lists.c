#include "record/runtimes/code_lists.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/directory.h"
#include "lib/base/file.h"
#include "lib/jit/runtimes.h"
#include "record/host/proc.h"
#include "record/runtimes/runtime.h"

struct listing_process {
    const struct code_lister *lister;
    uint32_t own_pid;
    int tmp_directory, working_directory;
    uint64_t oldest_time; /* An older file is some other process's. */
    bool was_requested;
};

/* As execvp finds it, or NULL. The caller frees it. */
static char *find_program(const char *name)
{
    SCOPED(text_list_deinit) text_list folders = {0};
    if (strchr(name, '/'))
        return realpath(name, NULL);
    text_list_split(&folders, getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin", ':');
    vec_each (folder, &folders) {
        AUTO_FREE char *path = path_join(*folder, name);
        if (access(path, X_OK) == 0)
            return realpath(path, NULL);
    }
    return NULL;
}

static bool is_of(const struct code_lister *lister, const char *path)
{
    return jit_runtime_of(path) && text_equals(jit_runtime_of(path)->name, lister->title);
}

static bool starts_others(const char *path)
{
    static const char *const launchers[] = {"sh",   "dash",    "bash",    "zsh",     "busybox",
                                            "env",  "make",    "nice",    "setpriv", "taskset",
                                            "time", "timeout", "unshare", "xargs"};
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (text_equals(path_base_name(path), launchers[i]))
            return true;
    AUTO_CLOSE int fd = proc_open_file(path);
    char start[2];
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start &&
           memcmp(start, "#!", sizeof start) == 0;
}

/* The environment of a program that has nothing to do with the runtime is left alone. */
static bool may_start(const struct code_lister *lister, const char *command)
{
    AUTO_FREE char *path = find_program(command);
    if (!path)
        return false;
    AUTO_FREE char *sibling = lister->sibling ? xasprintf("%s%s", path, lister->sibling) : NULL;
    AUTO_FREE char *installed = find_program(lister->program);
    return is_of(lister, path) || (sibling && access(sibling, F_OK) == 0) ||
           (installed && starts_others(path));
}

static bool has_user_asked(const struct code_lister *lister, char *const *command)
{
    const char *own = getenv(lister->variable);
    for (; *command; command++)
        if (strstr(*command, lister->own_request))
            return true;
    return own &&
           (strstr(own, lister->own_request) || text_equals(lister->variable, lister->own_request));
}

void code_lists_init(struct code_lists *lists, const struct record_options *options)
{
    char *const *command = options->target.command;
    AUTO_VEC byte_buffer told = {0};
    lists->options = options;
    for (size_t i = 0; command && runtime_at(i); i++) {
        const struct code_lister *lister = runtime_at(i)->lister;
        if (!lister || !(options->runtimes >> i & 1) || has_user_asked(lister, command) ||
            !(options->has_named_runtimes || may_start(lister, command[0])))
            continue;
        const char *own = getenv(lister->variable);
        vec_push(&lists->settings, xasprintf("%s=%s%s%s", lister->variable, own ? own : "",
                                             own ? " " : "", lister->value));
        buffer_printf(&told, "%s%s for %s", told.count ? " and " : "", lister->variable,
                      lister->title);
        lists->launched |= 1U << i;
    }
    if (told.count)
        observer_tell(options->observer, NOTICE_INFO,
                      "setting %s, to name its code; --runtimes none sets nothing",
                      buffer_text(&told));
}

bool code_lists_give_scripts(const struct code_lists *lists, const struct runtime *runtime)
{
    const bool are_named = lists->options && lists->options->has_named_runtimes;
    return runtimes_include(are_named ? lists->options->runtimes : lists->launched, runtime);
}

static struct listing_process locate(const struct code_lister *lister, uint32_t pid)
{
    struct proc_status status;
    struct proc_stat stat = {.start_time = clock_nanos(CLOCK_REALTIME) - NANOS_PER_SECOND};
    proc_status_of(pid, &status);
    proc_stat_of(pid, &stat);
    AUTO_CLOSE int root = proc_open_root(pid);
    AUTO_FREE char *link = xasprintf("/proc/%u/cwd", pid);
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    /* One that has gone already was most likely where we are. */
    return (struct listing_process){
        lister, status.inner_pid,
        root >= 0 ? proc_open_directory_in(root, "/tmp") : open("/tmp", flags),
        open(root >= 0 ? link : ".", flags), stat.start_time - FILE_TIME_SLACK};
}

static bool request(const struct code_lists *lists, struct listing_process *process, uint32_t pid)
{
    AUTO_FREE char *map = xasprintf("perf-%u.map", process->own_pid);
    struct stat status;
    if (fstatat(process->tmp_directory, map, &status, 0) == 0 &&
        file_modified(&status) >= process->oldest_time)
        return false;
    process->was_requested =
        process->lister->request(process->tmp_directory, process->own_pid, true);
    observer_tell(lists->options->observer, process->was_requested ? NOTICE_INFO : NOTICE_WARNING,
                  process->was_requested
                      ? "asked %s in process %u to list its code while it is recorded"
                      : "%s in process %u did not agree to list its code",
                  process->lister->title, pid);
    return process->was_requested;
}

static void listing_process_deinit(struct listing_process *process)
{
    file_close(&process->tmp_directory);
    file_close(&process->working_directory);
}

void code_lists_add(struct code_lists *lists, uint32_t pid, const char *path)
{
    const struct record_options *options = lists->options;
    for (size_t i = 0; runtime_at(i) && !map_get(&lists->processes, pid); i++) {
        const struct code_lister *lister = runtime_at(i)->lister;
        const bool may_ask = lister && lister->request && !options->target.command &&
                             options->has_named_runtimes && options->runtimes >> i & 1;
        if (!lister || !(lists->launched >> i & 1 || may_ask) || !is_of(lister, path))
            continue;
        struct listing_process process = locate(lister, pid);
        if (may_ask && !request(lists, &process, pid))
            listing_process_deinit(&process);
        else
            map_put(&lists->processes, pid, xmemdup(&process, sizeof process));
    }
}

static void remove_files(const struct listing_process *process, int directory, const char *form)
{
    if (!form || directory < 0)
        return;
    const char *mark = strstr(form, "%u");
    AUTO_FREE char *pattern =
        xasprintf("%.*s%u%s", (int)(mark - form), form, process->own_pid, mark + strlen("%u"));
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", directory);
    SCOPED(text_list_deinit)
    text_list names = strchr(pattern, '*') ? directory_names(path) : (text_list){0};
    vec_push(&names, xstrdup(pattern));
    vec_each (name, &names) {
        struct stat status;
        if (fnmatch(pattern, *name, 0) == 0 &&
            fstatat(directory, *name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && file_modified(&status) >= process->oldest_time)
            unlinkat(directory, *name, 0);
    }
}

void code_lists_remove(struct code_lists *lists, uint32_t pid)
{
    AUTO_FREE struct listing_process *process = map_remove(&lists->processes, pid);
    if (!process)
        return;
    if (process->was_requested)
        process->lister->request(process->tmp_directory, process->own_pid, false);
    for (const char *const *form = process->lister->in_tmp; *form; form++)
        remove_files(process, process->tmp_directory, *form);
    remove_files(process, process->working_directory, process->lister->in_working_directory);
    listing_process_deinit(process);
}

void code_lists_deinit(struct code_lists *lists)
{
    map_each (entry, &lists->processes) {
        listing_process_deinit(entry->value);
        free(entry->value);
    }
    map_deinit(&lists->processes);
    text_list_deinit(&lists->settings);
}

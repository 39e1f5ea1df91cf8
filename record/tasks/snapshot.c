#include "record/tasks/snapshot.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/perfdata/maps_line.h"
#include "lib/space/container.h"
#include "record/host/proc.h"

/* The entry point may still read the argument count and the first argument's address. */
#define ENTRY_FRAME_BYTES 16

static bool read_lines_of(uint32_t pid, const char *name, text_list *lines)
{
    AUTO_FREE char *text = proc_read_of(pid, name);
    if (text)
        text_list_split(lines, text, '\n');
    return text != NULL;
}

char *snapshot_thread_name(uint32_t pid, uint32_t tid)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/task/%u/comm", pid, tid);
    return proc_read_line(path);
}

static const char *keep(struct process_snapshot *snapshot, const char *text)
{
    return pool_text(&snapshot->texts, pool_intern(&snapshot->texts, text));
}

static void add_name(struct process_snapshot *snapshot, enum change_kind kind, uint32_t pid,
                     uint32_t tid)
{
    AUTO_FREE char *name = snapshot_thread_name(pid, tid);
    if (name)
        vec_push(&snapshot->names,
                 (struct task_change){kind, {pid, tid}, .text = keep(snapshot, name)});
}

void snapshot_add_names(struct process_snapshot *snapshot, uint32_t pid)
{
    if (!snapshot->exists)
        return;
    AUTO_VEC id_list tids = {0};
    proc_list_threads(pid, &tids);
    add_name(snapshot, CHANGE_EXEC, pid, pid);
    vec_each (tid, &tids)
        if (*tid != pid)
            add_name(snapshot, CHANGE_NAME, pid, *tid);
}

/* False if they cannot be read. */
static bool add_mappings(struct process_snapshot *snapshot, uint32_t pid, uint32_t tid)
{
    SCOPED(text_list_deinit) text_list lines = {0};
    const bool is_readable = read_lines_of(tid, "maps", &lines);
    vec_each (line, &lines) {
        struct task_change change = {CHANGE_MAP, {pid, tid}};
        if (!maps_line_parse(*line, &change.mapping, &change.text) ||
            !(change.mapping.protection & PROT_EXEC))
            continue;
        change.text = keep(snapshot, change.text);
        vec_push(&snapshot->mappings, change);
    }
    char program[PATH_MAX] = "";
    AUTO_FREE char *link = xasprintf("/proc/%u/exe", tid);
    if (readlink(link, program, sizeof program - 1) > 0)
        snapshot->program = keep(snapshot, program);
    return is_readable;
}

struct process_snapshot snapshot_process(uint32_t pid)
{
    struct process_snapshot snapshot = {.program = ""};
    if (!pid)
        return snapshot;
    bool is_readable = add_mappings(&snapshot, pid, pid);
    /* A first thread that has ended before the others shows no mappings. */
    AUTO_VEC id_list tids = {0};
    if (!snapshot.mappings.count)
        proc_list_threads(pid, &tids);
    if (tids.count > 1)
        is_readable |= add_mappings(&snapshot, pid, tids.items[1]);
    struct proc_stat stat;
    snapshot.exists = is_readable || proc_stat_of(pid, &stat);
    snapshot.is_hidden = snapshot.exists && !is_readable;
    return snapshot;
}

void snapshot_forget_program(struct process_snapshot *snapshot)
{
    snapshot->program = "";
    snapshot->mappings.count = 0;
}

void process_snapshot_deinit(struct process_snapshot *snapshot)
{
    vec_free(&snapshot->mappings);
    vec_free(&snapshot->names);
    pool_deinit(&snapshot->texts);
}

struct address_range snapshot_stack(uint32_t pid, uint32_t tid, uint64_t sp)
{
    SCOPED(text_list_deinit) text_list lines = {0};
    read_lines_of(tid, "maps", &lines);
    vec_each (line, &lines) {
        struct memory_mapping mapping;
        const char *path;
        if (!maps_line_parse(*line, &mapping, &path) || sp < mapping.start || sp >= mapping.end)
            continue;
        /* Above the first thread's frames are the arguments and the environment. */
        struct proc_stat stat;
        if (proc_stat_of(pid, &stat) && sp <= stat.stack_top && stat.stack_top < mapping.end)
            mapping.end = stat.stack_top + ENTRY_FRAME_BYTES;
        return (struct address_range){mapping.start, mapping.end};
    }
    return (struct address_range){0};
}

bool snapshot_container(uint32_t pid, const char *own_container, char **container)
{
    SCOPED(text_list_deinit) text_list lines = {0};
    *container = NULL;
    if (!read_lines_of(pid, "cgroup", &lines))
        return false;
    /* Each line is "NUMBER:CONTROLLERS:PATH", and v1 has one for each hierarchy. */
    bool is_outside_our_namespace = false;
    for (size_t i = 0; i < lines.count && !*container; i++) {
        const char *path = strchr(lines.items[i], '/');
        *container = path ? container_of_cgroup(path) : NULL;
        is_outside_our_namespace |= path && text_starts_with(path, "/..");
    }
    if (!*container && own_container && !is_outside_our_namespace)
        *container = xstrdup(own_container);
    /* Under v1, a process that is exiting is shown at the top of every hierarchy. */
    struct proc_stat stat;
    return *container || (proc_stat_of(pid, &stat) && stat.stack_top);
}

char *snapshot_own_container(void)
{
    struct stat status;
    if (stat("/proc/self/ns/cgroup", &status) != 0 || status.st_ino == FIRST_CGROUP_NAMESPACE)
        return NULL;
    AUTO_FREE char *mounts = proc_read("/proc/self/mountinfo");
    SCOPED(text_list_deinit) text_list lines = {0};
    text_list_split(&lines, mounts ? mounts : "", '\n');
    /* Docker and Podman mount this file from a directory that is named after the container. */
    vec_each (line, &lines) {
        char *mount_point = strstr(*line, " /etc/hostname ");
        const char *directory = strstr(*line, "containers/");
        if (mount_point && directory && directory < mount_point) {
            *mount_point = '\0';
            return container_of_cgroup(directory);
        }
    }
    return NULL;
}

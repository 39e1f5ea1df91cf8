#include "record/target.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <signal.h>
#include <sys/vfs.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "record/host/refusal.h"

/* A process that makes threads without pause could otherwise keep us here. */
#define MOST_THREAD_PASSES 8

static void introduce(struct tracker *tracker, const id_list *pids)
{
    vec_each (pid, pids)
        tracker_thread(tracker, *pid, *pid);
}

/*
 * A thread that is born meanwhile inherits the events if its creator had them, and then its birth
 * is reported. Any other needs its own.
 */
static struct error *attach_threads(uint32_t pid, struct capture *capture, struct tracker *tracker)
{
    SCOPED(map_deinit) struct map seen = {0};
    bool found_more = true;
    for (int pass = 0; found_more && pass < MOST_THREAD_PASSES; pass++) {
        AUTO_VEC id_list tids = {0};
        proc_list_threads(pid, &tids);
        found_more = false;
        vec_each (tid, &tids) {
            if (map_put(&seen, *tid, tracker))
                continue;
            if (pass > 0)
                tracker_read_changes(tracker);
            if (tracker_expects_thread(tracker, *tid))
                continue;
            found_more = true;
            TRY(perf_events_attach(&capture->events,
                                   (struct event_subject){SUBJECT_THREAD, (int)*tid}));
        }
    }
    return NULL;
}

/* Short of descriptors we cannot read /proc, and that must not pass for the end of the process. */
static bool is_running(uint32_t pid)
{
    struct proc_stat stat;
    if (proc_stat_of(pid, &stat))
        return !stat.has_ended;
    return kill((pid_t)pid, 0) == 0 || errno != ESRCH;
}

/* A list from pgrep or pidof may hold a process that has ended since, such as pgrep's own shell. */
static struct error *find_named(const struct record_options *options,
                                const struct host_access *access, id_list *pids)
{
    const struct record_target *target = &options->target;
    AUTO_VEC id_list missing = {0};
    for (size_t i = 0; i < target->pid_count; i++) {
        /* A thread's ID stands for its process. */
        struct proc_status status;
        if (!proc_status_of(target->pids[i], &status) || !is_running(status.pid))
            vec_push(&missing, target->pids[i]);
        else if (!id_list_contains(pids, status.pid))
            vec_push(pids, status.pid);
    }
    if (!pids->count)
        return refusal_of_missing_pid(access, target->pids[0]);
    vec_each (pid, &missing)
        observer_tell(options->observer, NOTICE_WARNING,
                      "there is no process %u; recording the others", *pid);
    return NULL;
}

static struct error *attach_process(uint32_t pid, struct capture *capture, struct tracker *tracker)
{
    TRY(error_prefix(attach_threads(pid, capture, tracker), "cannot record process %u", pid));
    tracker_thread(tracker, pid, pid);
    return NULL;
}

/* As with threads, a child that is born meanwhile has the events only if its birth is reported. */
static struct error *attach_descendants(const id_list *parents, struct capture *capture,
                                        struct tracker *tracker)
{
    SCOPED(map_deinit) struct map seen = {0};
    bool found_more = true;
    for (int pass = 0; found_more && pass < MOST_THREAD_PASSES; pass++) {
        AUTO_VEC id_list pids = {0};
        children_list(parents, &pids);
        tracker_read_changes(tracker);
        found_more = false;
        vec_each (pid, &pids) {
            if (map_put(&seen, *pid, tracker) || tracker_expects_thread(tracker, *pid))
                continue;
            found_more = true;
            TRY(attach_process(*pid, capture, tracker));
        }
    }
    return NULL;
}

static void watch_descendants(struct attached_processes *processes, struct tracker *tracker)
{
    AUTO_VEC id_list pids = {0}, left_out = {0};
    children_list(&processes->running, &pids);
    tracker_read_changes(tracker);
    vec_each (pid, &pids)
        if (!tracker_expects_thread(tracker, *pid))
            vec_push(&left_out, *pid);
    child_watch_begin(&processes->left_out, &left_out);
}

static struct error *attach_processes(const struct record_options *options, struct capture *capture,
                                      struct tracker *tracker, struct attached_processes *processes)
{
    id_list *named = &processes->running;
    TRY(find_named(options, capture->events.access, named));
    vec_each (pid, named)
        TRY(attach_process(*pid, capture, tracker));
    if (options->target.has_children)
        TRY(attach_descendants(named, capture, tracker));
    else
        watch_descendants(processes, tracker);
    /* Of one that ended before it had events, no exit will be reported. */
    size_t running_count = 0;
    vec_each (pid, named)
        if (is_running(*pid))
            named->items[running_count++] = *pid;
    named->count = running_count;
    return NULL;
}

void attached_processes_deinit(struct attached_processes *processes)
{
    vec_free(&processes->running);
    child_watch_deinit(&processes->left_out);
}

bool target_has_ended(const struct tracker *tracker, id_list *processes)
{
    while (processes->count && tracker_may_have_seen_exit(tracker) &&
           !is_running(*vec_last(processes)))
        processes->count--;
    return !processes->count;
}

static bool is_cgroup(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 &&
           (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

char *target_cgroup_mount_point(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *found = NULL;
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        const bool is_v1 = text_equals(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");
        if (is_v1 || (!found && text_equals(mount->mnt_type, "cgroup2"))) {
            free(found);
            found = xstrdup(mount->mnt_dir);
        }
    }
    if (mounts)
        endmntent(mounts);
    return found;
}

static char *cgroup_directory(const char *path)
{
    if (is_cgroup(path))
        return xstrdup(path);
    AUTO_FREE char *mount_point = target_cgroup_mount_point();
    AUTO_FREE char *below = mount_point ? xasprintf("%s/%s", mount_point, path) : NULL;
    return below && is_cgroup(below) ? TAKE(below) : NULL;
}

static void list_cgroup_members(char *directory, id_list *pids)
{
    FTS *walk =
        fts_open((char *[]){directory, NULL}, FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (!text_equals(entry->fts_name, "cgroup.procs"))
            continue;
        AUTO_FREE char *text = proc_read(entry->fts_path);
        SCOPED(text_list_deinit) text_list lines = {0};
        text_list_split(&lines, text ? text : "", '\n');
        vec_each (line, &lines)
            vec_push(pids, (uint32_t)strtoul(*line, NULL, 10));
    }
    if (walk)
        fts_close(walk);
}

static struct error *attach_cgroup(const char *path, struct capture *capture,
                                   struct tracker *tracker)
{
    AUTO_FREE char *directory = cgroup_directory(path);
    if (!directory)
        return error_hint(error_new(ERROR_INPUT, "there is no cgroup %s", path),
                          "give a directory under /sys/fs/cgroup, or a path that /proc/PID/cgroup "
                          "shows");
    AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_system(errno, "cannot open the cgroup %s", path);
    TRY(error_prefix(
        perf_events_attach(&capture->events, (struct event_subject){SUBJECT_CGROUP, fd}),
        "cannot record the cgroup %s", path));
    AUTO_VEC id_list pids = {0};
    list_cgroup_members(directory, &pids);
    introduce(tracker, &pids);
    return NULL;
}

static struct error *attach_system(struct capture *capture, struct tracker *tracker)
{
    TRY(perf_events_attach(&capture->events, (struct event_subject){SUBJECT_SYSTEM}));
    AUTO_VEC id_list pids = {0};
    proc_list_ids("/proc", &pids);
    introduce(tracker, &pids);
    return NULL;
}

struct error *target_attach(const struct record_options *options, struct capture *capture,
                            struct tracker *tracker, struct attached_processes *processes)
{
    const struct record_target *target = &options->target;
    TRY(refusal_of_proc(capture->events.access));
    if (target->kind == TARGET_PROCESSES)
        return attach_processes(options, capture, tracker, processes);
    if (target->kind == TARGET_CGROUP)
        return attach_cgroup(target->cgroup, capture, tracker);
    return attach_system(capture, tracker);
}

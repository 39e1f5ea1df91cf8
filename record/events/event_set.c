#include "record/events/event_set.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"

enum request {
    REQUEST_START,
    REQUEST_STOP,
    REQUEST_READ, /* Plus the event's number. */
};

static struct event_reading sum_of(struct event_reading a, struct event_reading b)
{
    return (struct event_reading){a.count + b.count, a.lost + b.lost};
}

/* It runs in a helper too, and so makes nothing but system calls. */
static struct event_reading serve(const struct event_set *set, uint8_t request)
{
    struct event_reading totals = {0};
    vec_each (event, &set->held) {
        /* The kernel fills as many fields as the event has. */
        struct event_reading counts = {0};
        if (request == REQUEST_STOP)
            ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
        else if (request == REQUEST_START && event->number != REPORTS_CHANGES)
            ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
        else if (event->number >= 0 && request == REQUEST_READ + event->number &&
                 read(event->fd, &counts, sizeof counts) > 0)
            totals = sum_of(totals, counts);
    }
    return totals;
}

/* It ends when the channel closes, however the recorder ended. */
static _Noreturn void keep(const struct event_set *set, int channel)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (uint8_t request; read(channel, &request, sizeof request) == sizeof request;) {
        const struct event_reading totals = serve(set, request);
        send(channel, &totals, sizeof totals, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void close_held(struct event_set *set)
{
    vec_each (event, &set->held)
        file_close(&event->fd);
    set->held.count = 0;
}

struct error *event_set_make_room(struct event_set *set, size_t count)
{
    struct rlimit limit;
    /* The other half is for the binaries, each of which is held open. */
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || !set->held.count ||
        set->held.count + count <= limit.rlim_cur / 2)
        return NULL;
    int ends[2];
    const bool has_channel = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    AUTO_CLOSE int ours = has_channel ? ends[0] : -1, theirs = has_channel ? ends[1] : -1;
    const pid_t pid = has_channel ? fork() : -1;
    if (pid < 0)
        return error_hint(
            error_system(errno, "its threads need more events than can be kept open"),
            "raise the limit on open files (ulimit -n), or record with --cgroup or -a");
    if (pid == 0) {
        file_close(&ours);
        vec_each (keeper, &set->keepers)
            file_close(&keeper->channel);
        keep(set, theirs);
    }
    vec_push(&set->keepers, (struct event_keeper){pid, file_take(&ours)});
    close_held(set);
    return NULL;
}

void event_set_drop_cpu(struct event_set *set, int cpu)
{
    size_t kept = 0;
    vec_each (event, &set->held) {
        if (event->cpu == cpu)
            file_close(&event->fd);
        else
            set->held.items[kept++] = *event;
    }
    set->held.count = kept;
}

static struct event_reading ask_all(const struct event_set *set, uint8_t request)
{
    vec_each (keeper, &set->keepers)
        send(keeper->channel, &request, sizeof request, MSG_NOSIGNAL);
    struct event_reading totals = serve(set, request);
    vec_each (keeper, &set->keepers) {
        struct event_reading kept;
        size_t got;
        if (file_read(keeper->channel, &kept, sizeof kept, &got) == 0 && got == sizeof kept)
            totals = sum_of(totals, kept);
    }
    return totals;
}

void event_set_start(const struct event_set *set)
{
    ask_all(set, REQUEST_START);
}

void event_set_stop(const struct event_set *set)
{
    ask_all(set, REQUEST_STOP);
}

struct event_reading event_set_read(const struct event_set *set, size_t number)
{
    return ask_all(set, (uint8_t)(REQUEST_READ + number));
}

void event_set_deinit(struct event_set *set)
{
    vec_each (keeper, &set->keepers)
        file_close(&keeper->channel);
    close_held(set);
    vec_each (keeper, &set->keepers)
        waitpid(keeper->pid, NULL, 0);
    vec_free(&set->held);
    vec_free(&set->keepers);
}

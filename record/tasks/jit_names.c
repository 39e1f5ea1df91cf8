#include "record/tasks/jit_names.h"

#include <fcntl.h>
#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/jit/map_follower.h"
#include "lib/jit/table.h"
#include "lib/perfdata/emit.h"
#include "record/host/proc.h"
#include "record/tasks/jit_backlog.h"

/* After a contested frame, the map is read this often for this long, if that costs little. */
#define CLOSE_WATCH_INTERVAL NANOS_PER_MILLI
#define CLOSE_WATCH_DURATION (2 * NANOS_PER_SECOND)
#define PAUSE_PER_READING_TIME 20
#define SMALLEST_POOL_TO_SHRINK MIB

struct map_location {
    int directory;
    char *file_name;
    uint32_t owner;
    uint64_t oldest_time; /* On the wall clock. An older map is an earlier process's. */
};

struct jit_names {
    uint32_t pid;
    const struct host_platform *platform;
    byte_buffer *out;

    struct map_location map_location;
    struct map_follower map;
    const char *why_map_is_ignored;
    int dump_fd;
    struct jitdump dump;
    int64_t dump_clock_offset; /* What the process's time namespace adds to our samples' clock. */
    uint64_t read_time;        /* The files have told all that happened before it. */
    uint64_t reading_nanos;    /* What the last reading cost. */

    struct string_pool pool;
    size_t pool_bytes_in_use; /* When that was last known. */
    struct jit_table dumped, listed;
    struct jit_table noted; /* What a reader of the recording knows by now. */
    struct jit_backlog backlog;
    VEC(uint64_t) last_uses; /* By name: the time of the last frame that got it. */
    uint64_t time;           /* Of the sample in hand. */
    bool has_news;           /* In the reading under way. */
    bool has_contested;
    uint64_t contested_time; /* Of the last such frame. */
};

struct jit_names *jit_names_create(uint32_t pid, const struct host_platform *platform,
                                   byte_buffer *out)
{
    struct proc_status status;
    proc_status_of(pid, &status);
    struct proc_stat stat = {.start_time = clock_nanos(CLOCK_REALTIME) - NANOS_PER_SECOND};
    proc_stat_of(pid, &stat);
    AUTO_CLOSE int root = proc_open_root(pid);

    struct jit_names *names = NEW(struct jit_names);
    *names = (struct jit_names){pid, platform, out, .dump_fd = -1};
    names->map_location = (struct map_location){
        .directory = root >= 0 ? proc_open_directory_in(root, "/tmp")
                               : open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC),
        .file_name = xasprintf("perf-%u.map", status.inner_pid),
        .owner = status.user,
        .oldest_time = MIN_OF(stat.start_time, proc_first_seen(pid)) - FILE_TIME_SLACK,
    };
    return names;
}

void jit_names_destroy(struct jit_names *names)
{
    if (!names)
        return;
    file_close(&names->map_location.directory);
    free(names->map_location.file_name);
    file_close(&names->dump_fd);
    jitdump_deinit(&names->dump);
    pool_deinit(&names->pool);
    jit_table_deinit(&names->dumped);
    jit_table_deinit(&names->listed);
    jit_table_deinit(&names->noted);
    jit_backlog_deinit(&names->backlog);
    vec_free(&names->last_uses);
    free(names);
}

void jit_names_follow_dump(struct jit_names *names, int fd)
{
    struct stat known, given;
    if (fstat(names->dump_fd, &known) == 0 && fstat(fd, &given) == 0 &&
        known.st_dev == given.st_dev && known.st_ino == given.st_ino) {
        file_close(&fd);
        return;
    }
    file_close(&names->dump_fd);
    jitdump_deinit(&names->dump);
    names->dump_fd = fd;
    names->dump_clock_offset = proc_clock_offset(names->pid);
    names->read_time = 0;
}

static uint64_t *last_use_of(struct jit_names *names, string_id name)
{
    while (names->last_uses.count <= name)
        vec_push(&names->last_uses, 0);
    return &names->last_uses.items[name];
}

static void note(struct jit_names *names, struct jit_entry entry)
{
    const bool is_contested = entry.name == JIT_CONTESTED;
    jit_table_set(&names->noted, entry);
    emit_note(names->out,
              (struct recorder_note){is_contested ? NOTE_CONTESTED : NOTE_SYMBOL, names->pid,
                                     names->time, entry.start, entry.end - entry.start,
                                     is_contested ? "" : pool_text(&names->pool, entry.name)});
}

/* The frames that got the entry's name at its time or later must lose it. */
static void retract(struct jit_names *names, struct jit_entry entry)
{
    AUTO_FREE char *since = xasprintf("%" PRIu64, entry.time);
    emit_note(names->out, (struct recorder_note){NOTE_CONTESTED, names->pid, names->time,
                                                 entry.start, entry.end - entry.start,
                                                 pool_text(&names->pool, entry.name), since});
    entry.name = JIT_CONTESTED;
    jit_table_set(&names->noted, entry);
    names->has_contested = true;
}

/* Accounts for frames that got the name, the last of them at `time`. */
static void count_use(struct jit_names *names, string_id name, uint64_t time)
{
    if (name == JIT_CONTESTED) {
        names->has_contested = true;
        names->contested_time = time;
    } else {
        *last_use_of(names, name) = MAX_OF(*last_use_of(names, name), time);
    }
}

/* A function that was read late may have had addresses whose frames we gave to its predecessor. */
static void retract_predecessors(struct jit_names *names, struct jit_entry function)
{
    for (uint64_t at = function.start; at < function.end;) {
        const struct region *noted = space_find_from(&names->noted.space, at);
        if (!noted || noted->start >= function.end)
            return;
        const string_id name = noted->owner.label.name;
        const struct jit_entry overlap = {MAX_OF(noted->start, at),
                                          MIN_OF(noted->end, function.end), function.time, name};
        at = overlap.end;
        if (name == JIT_CONTESTED || name == function.name ||
            *last_use_of(names, name) < function.time)
            continue;
        retract(names, overlap);
    }
}

static struct jit_entry entry_of(struct jit_names *names, const struct jit_function *function,
                                 uint64_t time)
{
    return (struct jit_entry){function->start, function->start + function->size, time,
                              pool_intern(&names->pool, function->name)};
}

/* read_files gives it its time. */
static void announce(struct jit_names *names, struct jit_table *table,
                     const struct jit_function *function)
{
    names->has_news = true;
    jit_table_announce(table, entry_of(names, function, JIT_UNDATED));
}

static void add_dumped(void *context, const struct jit_function *function)
{
    struct jit_names *names = context;
    const uint64_t time = function->time - (uint64_t)names->dump_clock_offset;
    /* A time that has not come yet is on some other clock, and so are all the dump's. */
    names->dump.has_usable_times &= time <= platform_time(names->platform);
    if (!names->dump.has_usable_times) {
        announce(names, &names->dumped, function);
        return;
    }
    const struct jit_entry entry = entry_of(names, function, time);
    names->has_news = true;
    jit_table_schedule(&names->dumped, entry);
    jit_backlog_offer(&names->backlog, entry);
    retract_predecessors(names, entry);
}

static void add_listed(void *context, const struct jit_function *function)
{
    struct jit_names *names = context;
    announce(names, &names->listed, function);
}

static void withdraw_listed(void *context)
{
    jit_table_withdraw_all(&((struct jit_names *)context)->listed);
}

/* Why the map is not the process's, or NULL. Anyone may write in /tmp, and PIDs are used again. */
static const char *reason_to_ignore(const struct map_location *location, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return "it cannot be read";
    if (status.st_uid != location->owner && status.st_uid != 0)
        return "it belongs to another user than the process";
    return file_modified(&status) < location->oldest_time ? "it is older than the process" : NULL;
}

/* Memory then follows the functions that are in place, and not all that ever were. */
static void drop_unused_names(struct jit_names *names)
{
    const size_t bytes = names->pool.arena.total_bytes;
    if (bytes < MAX_OF(2 * names->pool_bytes_in_use, SMALLEST_POOL_TO_SHRINK))
        return;
    struct string_pool kept = {0};
    jit_table_move_names(&names->dumped, &names->pool, &kept);
    jit_table_move_names(&names->listed, &names->pool, &kept);
    jit_table_move_names(&names->noted, &names->pool, &kept);
    pool_deinit(&names->pool);
    /* Any of them may have been used until now, which errs on the side of retracting. */
    names->last_uses.count = 0;
    while (names->last_uses.count < pool_count(&kept))
        vec_push(&names->last_uses, names->read_time);
    names->pool = kept;
    names->pool_bytes_in_use = kept.arena.total_bytes;
}

/* A jitdump has times, so it goes first. But .NET lists some methods in its map alone. */
static struct jit_entry find(const struct jit_names *names, uint64_t address)
{
    const struct jit_entry dumped = jit_table_find(&names->dumped, address);
    return dumped.name ? dumped : jit_table_find(&names->listed, address);
}

/* New lines are not yet sure here: the last for an address says nothing of earlier samples. */
static bool settle_unnamed(void *context, const struct unnamed_address *unnamed)
{
    struct jit_names *names = context;
    const uint64_t address = unnamed->address;
    const struct jit_entry entry =
        unnamed->name ? (struct jit_entry){address, address + 1, .name = unnamed->name}
                      : find(names, address);
    if (!entry.name)
        return false;
    /* Other addresses of the function may have another verdict, so the note is for this one. */
    note(names, (struct jit_entry){address, address + 1, .name = entry.name});
    count_use(names, entry.name, unnamed->last_time);
    return true;
}

static void read_files(struct jit_names *names)
{
    const uint64_t cpu_before = clock_nanos(CLOCK_THREAD_CPUTIME_ID);
    drop_unused_names(names);
    names->read_time = platform_time(names->platform);
    names->has_news = false;
    if (names->dump_fd >= 0 && !jitdump_read(&names->dump, names->dump_fd, add_dumped, names))
        file_close(&names->dump_fd);
    const struct map_location *location = &names->map_location;
    AUTO_CLOSE int fd = proc_open_file_in(location->directory, location->file_name);
    names->why_map_is_ignored = fd >= 0 ? reason_to_ignore(location, fd) : NULL;
    if (fd >= 0 && !names->why_map_is_ignored)
        map_follower_read(&names->map, fd,
                          (struct map_listener){add_listed, withdraw_listed, names});
    /* What has just been read is in place by now. */
    const uint64_t now = platform_time(names->platform);
    jit_table_date(&names->dumped, now);
    jit_table_date(&names->listed, now);
    if (names->has_news)
        jit_backlog_settle(&names->backlog, settle_unnamed, names);
    names->reading_nanos = clock_nanos(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
}

static void advance(struct jit_names *names, uint64_t time)
{
    names->time = time;
    jit_table_advance(&names->dumped, time);
    jit_table_advance(&names->listed, time);
}

void jit_names_note(struct jit_names *names, uint64_t address, uint64_t time)
{
    advance(names, time);
    if (time > names->read_time) {
        read_files(names);
        advance(names, time);
    }
    const struct jit_entry entry = find(names, address);
    const struct jit_entry noted = jit_table_find(&names->noted, address);
    if (entry.name != noted.name)
        note(names, entry.name ? entry : (struct jit_entry){noted.start, noted.end});
    if (entry.name)
        count_use(names, entry.name, time);
    else
        jit_backlog_add(&names->backlog, address, time);
}

void jit_names_catch_up(struct jit_names *names, uint64_t time)
{
    advance(names, time);
    if (names->backlog.by_address.count || (names->dump_fd >= 0 && names->last_uses.count))
        read_files(names);
}

bool jit_names_needs_watch(const struct jit_names *names, uint64_t time)
{
    return names->contested_time && time - names->contested_time <= CLOSE_WATCH_DURATION;
}

uint64_t jit_names_watch(struct jit_names *names, uint64_t time)
{
    if (!jit_names_needs_watch(names, time))
        return UINT64_MAX;
    const uint64_t pause =
        MAX_OF(CLOSE_WATCH_INTERVAL, PAUSE_PER_READING_TIME * names->reading_nanos);
    if (platform_time(names->platform) - names->read_time >= pause / 2)
        read_files(names);
    return pause;
}

bool jit_names_has_contested(const struct jit_names *names)
{
    return names->has_contested;
}

char *jit_names_describe_ignored_map(const struct jit_names *names)
{
    if (!names->why_map_is_ignored)
        return NULL;
    return xasprintf("/tmp/%s of process %u was not used, as %s", names->map_location.file_name,
                     names->pid, names->why_map_is_ignored);
}

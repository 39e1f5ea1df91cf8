#include "record/tasks/jit_names.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/base/arena.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/map.h"
#include "lib/jit/formats.h"
#include "lib/perfdata/emit.h"
#include "lib/space/space.h"
#include "record/host/proc.h"

#define FINGERPRINT_BYTES 256
#define READ_STEP (256 * KIB)
/* A file's time is only as fine as the kernel's tick. */
#define FILE_TIME_SLACK (20 * NANOS_PER_MILLI)

struct jit_entry {
    uint64_t start, size, time;
    const char *name;
    bool is_noted;
};

struct perf_map {
    int directory;
    char *file_name;
    uint32_t owner;
    uint64_t oldest_time; /* On the wall clock. An older map is an earlier process's. */
    uint64_t offset;
    byte_buffer fingerprint; /* The bytes before `offset`, to tell a map that was written anew. */
};

struct jit_names {
    uint32_t pid;
    byte_buffer *out;
    struct perf_map map;
    int dump_fd;
    struct jitdump dump;
    uint64_t read_round;

    struct arena arena;
    VEC(struct jit_entry *) upcoming; /* Read, but perhaps not yet in place at a sample's time. */
    size_t next_upcoming;
    struct address_space dumped,
        listed;                   /* The jitdump's functions that are in place, and the map's. */
    struct map unnamed_addresses; /* A set. */
};

struct jit_names *jit_names_create(uint32_t pid, byte_buffer *out)
{
    struct proc_status status;
    proc_status_of(pid, &status);
    struct proc_stat stat = {.start_time = clock_nanos(CLOCK_REALTIME) - NANOS_PER_SECOND};
    proc_stat_of(pid, &stat);
    AUTO_CLOSE int root = proc_open_root(pid);
    struct jit_names *names = NEW(struct jit_names);
    names->pid = pid;
    names->out = out;
    names->dump_fd = -1;
    names->map = (struct perf_map){
        .directory = root >= 0 ? proc_open_directory_in(root, "/tmp")
                               : open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC),
        .file_name = xasprintf("perf-%u.map", status.inner_pid),
        .owner = status.user,
        .oldest_time = stat.start_time - FILE_TIME_SLACK,
    };
    return names;
}

void jit_names_destroy(struct jit_names *names)
{
    if (!names)
        return;
    file_close(&names->map.directory);
    free(names->map.file_name);
    vec_free(&names->map.fingerprint);
    file_close(&names->dump_fd);
    jitdump_deinit(&names->dump);
    arena_deinit(&names->arena);
    vec_free(&names->upcoming);
    space_deinit(&names->dumped);
    space_deinit(&names->listed);
    map_deinit(&names->unnamed_addresses);
    free(names);
}

void jit_names_follow_dump(struct jit_names *names, int fd)
{
    file_close(&names->dump_fd);
    jitdump_deinit(&names->dump);
    names->dump_fd = fd;
}

/* NULL once too many have been kept. */
static struct jit_entry *keep_function(struct jit_names *names, const struct jit_function *read)
{
    if (names->arena.total_bytes > LIMIT_TEXT_BYTES)
        return NULL;
    const struct jit_entry function = {read->start, read->size, read->time,
                                       arena_text(&names->arena, read->name, strlen(read->name))};
    return arena_copy(&names->arena, &function, sizeof function);
}

static void add_dumped(void *context, const struct jit_function *read)
{
    struct jit_names *names = context;
    struct jit_entry *function = keep_function(names, read);
    if (function)
        vec_push(&names->upcoming, function);
}

static void add_listed(void *context, const struct jit_function *read)
{
    struct jit_names *names = context;
    space_map(&names->listed, (struct region){read->start, read->start + read->size, 0,
                                              keep_function(names, read)});
}

/* Anyone may put a file in /tmp, and PIDs are used again. */
static bool is_own_map(const struct perf_map *map, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (status.st_uid == map->owner || status.st_uid == 0) &&
           file_modified(&status) >= map->oldest_time;
}

static bool has_only_grown(const struct perf_map *map, int fd)
{
    uint8_t bytes[FINGERPRINT_BYTES];
    const size_t size = map->fingerprint.count;
    size_t got;
    return size && file_read_at(fd, map->offset - size, bytes, size, &got) == 0 && got == size &&
           memcmp(bytes, map->fingerprint.items, size) == 0;
}

/* False once no whole line is left. */
static bool read_map_lines(struct jit_names *names, int fd)
{
    struct perf_map *map = &names->map;
    AUTO_VEC byte_buffer text = {0};
    vec_reserve(&text, READ_STEP);
    if (file_read_at(fd, map->offset, text.items, READ_STEP, &text.count) != 0)
        return false;
    const uint8_t *last_end = memrchr(text.items, '\n', text.count);
    if (!last_end)
        return false;
    text.count = (size_t)(last_end + 1 - text.items);
    map->offset += text.count;
    const size_t kept = MIN_OF(text.count, FINGERPRINT_BYTES);
    map->fingerprint.count = 0;
    buffer_append(&map->fingerprint, last_end + 1 - kept, kept);
    perf_map_parse(&text, add_listed, names);
    return map->offset < LIMIT_TEXT_BYTES;
}

static void read_map(struct jit_names *names)
{
    AUTO_CLOSE int fd = proc_open_file_in(names->map.directory, names->map.file_name);
    if (fd < 0 || !is_own_map(&names->map, fd))
        return;
    if (!has_only_grown(&names->map, fd))
        names->map.offset = names->map.fingerprint.count = 0;
    while (read_map_lines(names, fd))
        ;
}

static void read_files(struct jit_names *names)
{
    if (names->dump_fd >= 0 && !jitdump_read(&names->dump, names->dump_fd, add_dumped, names))
        file_close(&names->dump_fd);
    read_map(names);
}

static void place_functions(struct jit_names *names, uint64_t time)
{
    for (; names->next_upcoming < names->upcoming.count; names->next_upcoming++) {
        struct jit_entry *function = names->upcoming.items[names->next_upcoming];
        if (function->time > time)
            return;
        const struct region region = {function->start, function->start + function->size, 0,
                                      function};
        space_map(&names->dumped, region);
    }
    names->upcoming.count = names->next_upcoming = 0;
}

/* False if no function is there. */
static bool note_function_at(struct jit_names *names, uint64_t address, uint64_t time)
{
    /* A jitdump has times, so it goes first. But .NET lists some methods in its map alone. */
    struct address_space *functions =
        space_find(&names->dumped, address) ? &names->dumped : &names->listed;
    const struct region *region = space_find(functions, address);
    if (!region)
        return false;
    struct jit_entry *function = region->owner;
    if (function->is_noted)
        return true;
    /* What is left of a function that another has cut is a function of its own from here on. */
    const struct region piece = *region;
    if (piece.end - piece.start < function->size) {
        function = arena_copy(&names->arena, function, sizeof *function);
        space_map(functions, (struct region){piece.start, piece.end, 0, function});
    }
    function->is_noted = true;
    emit_note(names->out, (struct recorder_note){NOTE_SYMBOL, names->pid, time, piece.start,
                                                 piece.end - piece.start, function->name});
    return true;
}

void jit_names_note(struct jit_names *names, uint64_t address, uint64_t time, uint64_t round)
{
    if (names->read_round != round)
        read_files(names);
    names->read_round = round;
    place_functions(names, time);
    if (!note_function_at(names, address, time))
        map_put(&names->unnamed_addresses, address, names);
}

void jit_names_catch_up(struct jit_names *names, uint64_t time)
{
    if (!names->unnamed_addresses.count)
        return;
    read_files(names);
    place_functions(names, time);
    AUTO_VEC VEC(uint64_t) named = {0};
    map_each (entry, &names->unnamed_addresses)
        if (note_function_at(names, entry->key, time))
            vec_push(&named, entry->key);
    vec_each (address, &named)
        map_remove(&names->unnamed_addresses, *address);
}

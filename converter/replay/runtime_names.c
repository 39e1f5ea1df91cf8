#include "converter/replay/runtime_names.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"

/* A variant is a name's ID or, with this bit, the number of a space whose frames are waiting. */
#define WAITING_BIT (UINT32_C(1) << 31)
/* The owner of addresses that a list without times gives to several functions. */
#define SEVERAL_NAMES UINT32_MAX
/* A live pipe's dump is still growing. */
#define DUMP_POLL_INTERVAL (10 * NANOS_PER_MILLI)

struct followed_dump {
    int fd;
    struct jitdump reader;
    uint64_t mapped_time, next_poll;
    bool is_monotonic;
    timed_name_list functions;
    size_t replayed;
};

struct collector {
    struct name_store *store;
    timed_name_list *functions;
};

string_id name_store_intern(struct name_store *store, struct text_span name)
{
    return pool_intern_bytes(&store->names, name.text, name.length);
}

static void map_name(struct address_space *space, uint64_t start, uint64_t end, string_id name)
{
    space_map(space, (struct region){start, end, 0, (void *)(uintptr_t)name});
}

static string_id name_at(const struct address_space *space, uint64_t address)
{
    const struct region *region = space_find(space, address);
    return region ? (string_id)(uintptr_t)region->owner : 0;
}

string_id runtime_names_find(const struct runtime_names *names, uint64_t address)
{
    return name_at(&names->current, address);
}

void runtime_names_add(struct runtime_names *names, struct name_store *store, uint64_t start,
                       uint64_t end, string_id name)
{
    map_name(&names->current, start, end, name);
    for (size_t i = names->waiting.count; name && i-- > 0;) {
        struct waiting_frame *waiting = &names->waiting.items[i];
        if (waiting->address < start || waiting->address >= end)
            continue;
        frames_get(&store->frames, waiting->frame)->name = name;
        *waiting = names->waiting.items[--names->waiting.count];
    }
}

static void collect(void *context, const struct jit_function *function)
{
    const struct collector *collector = context;
    vec_push(collector->functions,
             (struct timed_name){function->start, function->start + function->size, function->time,
                                 pool_intern(&collector->store->names, function->name)});
}

void runtime_names_follow(struct runtime_names *names, const char *path, uint64_t mapped_time,
                          bool is_monotonic)
{
    int fd = -1;
    struct stat status;
    if (!names->dump)
        error_destroy(file_open_regular(path, &fd, &status));
    if (fd < 0)
        return;
    names->dump = NEW(struct followed_dump);
    names->dump->fd = fd;
    names->dump->mapped_time = mapped_time;
    names->dump->is_monotonic = is_monotonic;
}

static void poll_dump(struct followed_dump *dump, struct name_store *store)
{
    struct collector collector = {store, &dump->functions};
    if (dump->fd >= 0 && !jitdump_read(&dump->reader, dump->fd, collect, &collector))
        file_close(&dump->fd);
}

static void replay_dump(struct runtime_names *names, struct name_store *store, uint64_t time)
{
    struct followed_dump *dump = names->dump;
    if (!time || (!dump->is_monotonic && !dump->mapped_time))
        return;
    if (dump->replayed == dump->functions.count && time >= dump->next_poll) {
        poll_dump(dump, store);
        dump->next_poll = time + DUMP_POLL_INTERVAL;
    }
    const uint64_t now =
        dump->is_monotonic ? time : time - dump->mapped_time + dump->reader.created;
    for (; dump->reader.has_usable_times && dump->replayed < dump->functions.count;
         dump->replayed++) {
        const struct timed_name *function = &dump->functions.items[dump->replayed];
        if (function->time > now)
            break;
        map_name(&names->current, function->start, function->end, function->name);
    }
}

frame_id runtime_names_frame(struct runtime_names *names, struct name_store *store,
                             struct frame_key key, uint64_t address, uint64_t time)
{
    if (names->dump)
        replay_dump(names, store, time);
    const string_id name = name_at(&names->current, address);
    if (!name && !names->waiting_variant)
        names->waiting_variant = WAITING_BIT | store->waiting_spaces++;
    key.variant = name ? name : names->waiting_variant;
    const size_t known_count = store->frames.list.count;
    const frame_id id = frames_intern(&store->frames, key);
    if (id > known_count && name)
        frames_get(&store->frames, id)->name = name;
    else if (id > known_count)
        vec_push(&names->waiting, (struct waiting_frame){address, id});
    return id;
}

static int compare_starts(const void *left, const void *right)
{
    const struct timed_name *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->name, b->name);
}

static void lay_out_without_times(timed_name_list *functions, struct address_space *space)
{
    vec_sort(functions, compare_starts);
    struct timed_name farthest = {0};
    vec_each (function, functions) {
        if (function->name != farthest.name)
            map_name(space, function->start, MIN_OF(function->end, farthest.end), SEVERAL_NAMES);
        map_name(space, MAX_OF(function->start, farthest.end), function->end, function->name);
        if (function->end > farthest.end)
            farthest = *function;
    }
}

/* Returns how many addresses the list gives to several functions. Those go on waiting. */
static size_t name_waiting(struct runtime_names *names, struct name_store *store,
                           timed_name_list *functions)
{
    SCOPED(space_deinit) struct address_space space = {0};
    lay_out_without_times(functions, &space);
    size_t kept = 0, contested = 0;
    vec_each (waiting, &names->waiting) {
        const string_id name = name_at(&space, waiting->address);
        contested += name == SEVERAL_NAMES;
        if (name && name != SEVERAL_NAMES)
            frames_get(&store->frames, waiting->frame)->name = name;
        else
            names->waiting.items[kept++] = *waiting;
    }
    names->waiting.count = kept;
    return contested;
}

void runtime_names_settle(struct runtime_names *names, struct name_store *store,
                          const char *map_path)
{
    if (names->dump) {
        poll_dump(names->dump, store);
        name_waiting(names, store, &names->dump->functions);
    }
    if (!map_path)
        return;
    AUTO_VEC byte_buffer text = {0};
    AUTO_VEC timed_name_list functions = {0};
    AUTO(error_destroy) struct error *error = file_read_all(map_path, LIMIT_TEXT_BYTES, &text);
    if (error) {
        observer_tell(store->observer, NOTICE_WARNING, "%s", error->message);
        return;
    }
    perf_map_parse(&text, collect, &(struct collector){store, &functions});
    observer_tell(store->observer, NOTICE_DETAIL, "read %zu functions from %s", functions.count,
                  map_path);
    const size_t contested = name_waiting(names, store, &functions);
    if (contested)
        observer_tell(store->observer, NOTICE_WARNING,
                      "%s gives %zu sampled address%s to several functions, and has no times to "
                      "choose by; a jitdump has them, and so does perfport record",
                      map_path, contested, contested == 1 ? "" : "es");
}

void runtime_names_deinit(struct runtime_names *names)
{
    space_deinit(&names->current);
    vec_free(&names->waiting);
    if (!names->dump)
        return;
    file_close(&names->dump->fd);
    jitdump_deinit(&names->dump->reader);
    vec_free(&names->dump->functions);
    free(TAKE(names->dump));
}

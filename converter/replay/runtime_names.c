#include "converter/replay/runtime_names.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/jit/formats.h"

/* A live pipe's dump is still growing. */
#define DUMP_POLL_INTERVAL (10 * NANOS_PER_MILLI)
/* A runtime makes its dump, maps it and writes its first function within this long. */
#define DUMP_START_DURATION (10 * NANOS_PER_SECOND)
/* A smaller difference between two monotonic clocks is the time that it took to map the dump. */
#define SMALLEST_CLOCK_OFFSET NANOS_PER_SECOND

struct followed_dump {
    int fd;
    struct jitdump reader;
    uint64_t mapped_time, next_poll;
    bool is_monotonic;
    /* Set at the first function: whether its times can be turned into the samples', and how. */
    bool has_functions, is_timed;
    uint64_t clock_offset;
    struct jit_table untimed; /* All of its functions at once. */
};

struct collector {
    struct name_store *store;
    struct runtime_names *names;
    struct jit_table *untimed;
    size_t count;
};

void name_store_deinit(struct name_store *store)
{
    frames_deinit(&store->frames);
    pool_deinit(&store->names);
}

static struct frame_use *use_of(const struct runtime_names *names, const void *position)
{
    return &names->uses.items[(uintptr_t)position - 1];
}

static struct stack_frame *frame_of(const struct runtime_names *names, struct name_store *store,
                                    const void *position)
{
    return frames_get(&store->frames, use_of(names, position)->frame);
}

typedef VEC(uint64_t) address_list;

/* It goes through whichever are fewer: the entry's addresses, or the map's. */
static void list_covered(const struct map *map, struct jit_entry entry, address_list *covered)
{
    if (entry.end - entry.start <= map->size) {
        for (uint64_t address = entry.start; address < entry.end; address++)
            if (map_get(map, address))
                vec_push(covered, address);
        return;
    }
    map_each (known, map)
        if (known->key >= entry.start && known->key < entry.end)
            vec_push(covered, known->key);
}

void runtime_names_add(struct runtime_names *names, struct name_store *store,
                       struct jit_entry entry)
{
    jit_table_set(&names->current, entry);
    if (!entry.name)
        return;
    AUTO_VEC address_list covered = {0};
    list_covered(&names->waiting, entry, &covered);
    vec_each (address, &covered) {
        void *position = map_remove(&names->waiting, *address);
        frame_of(names, store, position)->name = entry.name;
        map_put(&names->named, *address, position);
    }
}

void runtime_names_retract(struct runtime_names *names, struct name_store *store,
                           struct jit_entry entry)
{
    AUTO_VEC address_list covered = {0};
    list_covered(&names->named, entry, &covered);
    vec_each (address, &covered) {
        const void *position = map_get(&names->named, *address);
        struct stack_frame *frame = frame_of(names, store, position);
        if (frame->name == entry.name && use_of(names, position)->last_time >= entry.time)
            frame->name = JIT_CONTESTED;
    }
}

static struct jit_entry collect(struct collector *collector, const struct jit_function *function)
{
    const struct jit_entry entry = {function->start, function->start + function->size, UINT64_MAX,
                                    pool_intern(&collector->store->names, function->name)};
    jit_table_announce(collector->untimed, entry);
    collector->count++;
    return entry;
}

static void collect_listed(void *context, const struct jit_function *function)
{
    collect(context, function);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* A time namespace moves a process's monotonic clock, and V8 dates its dump by the wall clock. */
static void tie_clocks(struct followed_dump *dump, uint64_t first_function_time)
{
    const uint64_t created = dump->reader.created, mapped = dump->mapped_time;
    const bool has_anchor = mapped && distance(created, first_function_time) < DUMP_START_DURATION;
    const bool is_same_clock =
        dump->is_monotonic &&
        (!mapped || (has_anchor ? distance(created, mapped) < SMALLEST_CLOCK_OFFSET
                                : distance(first_function_time, mapped) < DUMP_START_DURATION));
    dump->has_functions = true;
    dump->is_timed = dump->reader.has_usable_times && (is_same_clock || has_anchor);
    dump->clock_offset = is_same_clock ? 0 : created - mapped;
}

static void collect_dumped(void *context, const struct jit_function *function)
{
    struct collector *collector = context;
    struct followed_dump *dump = collector->names->dump;
    if (!dump->has_functions)
        tie_clocks(dump, function->time);
    struct jit_entry entry = collect(collector, function);
    entry.time = function->time - dump->clock_offset;
    if (dump->is_timed)
        jit_table_schedule(&collector->names->current, entry);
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
    file_require_spare_descriptors();
    names->dump = NEW(struct followed_dump);
    names->dump->fd = fd;
    names->dump->mapped_time = mapped_time;
    names->dump->is_monotonic = is_monotonic;
}

static void poll_dump(struct runtime_names *names, struct name_store *store)
{
    struct followed_dump *dump = names->dump;
    struct collector collector = {store, names, &dump->untimed};
    if (dump->fd >= 0 && !jitdump_read(&dump->reader, dump->fd, collect_dumped, &collector))
        file_close(&dump->fd);
}

static void replay_dump(struct runtime_names *names, struct name_store *store, uint64_t time)
{
    if (names->current.next_pending == names->current.pending.count &&
        time >= names->dump->next_poll) {
        poll_dump(names, store);
        names->dump->next_poll = time + DUMP_POLL_INTERVAL;
    }
    jit_table_advance(&names->current, time);
}

static bool is_frame(const struct stack_frame *frame, struct frame_key key, string_id name)
{
    return frame->name == name && frame->key.segment == key.segment &&
           frame->key.offset == key.offset;
}

frame_id runtime_names_frame(struct runtime_names *names, struct name_store *store,
                             struct frame_key key, uint64_t address, uint64_t time)
{
    if (names->dump && time)
        replay_dump(names, store, time);
    const string_id name = jit_table_find(&names->current, address).name;
    struct map *latest = name ? &names->named : &names->waiting;
    void *position = map_get(latest, address);
    if (!position || !is_frame(frame_of(names, store, position), key, name)) {
        vec_push(&names->uses, (struct frame_use){frames_add(&store->frames, key)});
        position = (void *)(uintptr_t)names->uses.count;
        frame_of(names, store, position)->name = name;
        map_put(latest, address, position);
    }
    use_of(names, position)->last_time = time;
    return use_of(names, position)->frame;
}

/* Returns how many addresses the table gives to several functions. */
static size_t name_waiting(struct runtime_names *names, struct name_store *store,
                           const struct jit_table *table)
{
    size_t contested = 0;
    map_each (waiting, &names->waiting) {
        struct stack_frame *frame = frame_of(names, store, waiting->value);
        const string_id name = frame->name ? 0 : jit_table_find(table, waiting->key).name;
        contested += name == JIT_CONTESTED;
        frame->name = name ? name : frame->name;
    }
    return contested;
}

/* An earlier line must not name what a cut-off one claims. False if no frame is there. */
static bool withhold_names(struct runtime_names *names, struct name_store *store,
                           struct jit_function cut)
{
    bool has_frames = false;
    map_each (waiting, &names->waiting) {
        struct stack_frame *frame = frame_of(names, store, waiting->value);
        if (!frame->name && waiting->key - cut.start < cut.size) {
            frame->name = JIT_CONTESTED;
            has_frames = true;
        }
    }
    return has_frames;
}

void runtime_names_settle(struct runtime_names *names, struct name_store *store,
                          const char *map_path)
{
    if (names->dump) {
        poll_dump(names, store);
        name_waiting(names, store, &names->dump->untimed);
    }
    if (!map_path)
        return;
    AUTO_VEC byte_buffer text = {0};
    AUTO(error_destroy) struct error *error = file_read_all(map_path, LIMIT_TEXT_BYTES, &text);
    if (error) {
        observer_tell(store->observer, NOTICE_WARNING, "%s", error->message);
        return;
    }
    SCOPED(jit_table_deinit) struct jit_table listed = {0};
    struct collector collector = {store, names, &listed};
    if (withhold_names(names, store, perf_map_parse(&text, collect_listed, &collector)))
        observer_tell(store->observer, NOTICE_WARNING,
                      "%s seems cut off, so the function on its last line gets no name; copy it "
                      "again or, if it is whole, end it with a newline",
                      map_path);
    observer_tell(store->observer, NOTICE_DETAIL, "read %zu functions from %s", collector.count,
                  map_path);
    const size_t contested = name_waiting(names, store, &listed);
    if (contested)
        observer_tell(store->observer, NOTICE_WARNING,
                      "%s gives %zu sampled address%s to several functions, and has no times to "
                      "choose by; a jitdump has them, and so does perfport record",
                      map_path, contested, contested == 1 ? "" : "es");
}

void runtime_names_deinit(struct runtime_names *names)
{
    jit_table_deinit(&names->current);
    map_deinit(&names->waiting);
    map_deinit(&names->named);
    vec_free(&names->uses);
    if (!names->dump)
        return;
    file_close(&names->dump->fd);
    jitdump_deinit(&names->dump->reader);
    jit_table_deinit(&names->dump->untimed);
    free(TAKE(names->dump));
}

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

void name_store_retract(struct name_store *store, struct jit_entry entry)
{
    table_add(&store->retracted_index, hash_pair(entry.name, 0), store->retracted.count);
    vec_push(&store->retracted, entry);
}

string_id name_store_confirm(const struct name_store *store, string_id name, uint64_t address)
{
    table_each_match (index, &store->retracted_index, hash_pair(name, 0)) {
        const struct jit_entry *entry = &store->retracted.items[index];
        if (entry->name == name && address >= entry->start && address < entry->end)
            return JIT_CONTESTED;
    }
    return name;
}

void name_store_deinit(struct name_store *store)
{
    frames_deinit(&store->frames);
    pool_deinit(&store->names);
    vec_free(&store->retracted);
    table_deinit(&store->retracted_index);
}

static struct stack_frame *waiting_frame(struct name_store *store, const void *number)
{
    return frames_get(&store->frames, (frame_id)(uintptr_t)number);
}

static void end_wait(struct runtime_names *names, struct name_store *store, uint64_t address,
                     string_id name)
{
    const void *number = map_remove(&names->waiting, address);
    if (number)
        waiting_frame(store, number)->name = name;
}

void runtime_names_add(struct runtime_names *names, struct name_store *store,
                       struct jit_entry entry)
{
    jit_table_set(&names->current, entry);
    if (!entry.name)
        return;
    /* Whichever is fewer: the entry's addresses, or the waiting ones. */
    if (entry.end - entry.start <= names->waiting.size) {
        for (uint64_t address = entry.start; address < entry.end; address++)
            end_wait(names, store, address, entry.name);
        return;
    }
    AUTO_VEC VEC(uint64_t) covered = {0};
    map_each (waiting, &names->waiting)
        if (waiting->key >= entry.start && waiting->key < entry.end)
            vec_push(&covered, waiting->key);
    vec_each (address, &covered)
        end_wait(names, store, *address, entry.name);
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

static frame_id wait_for_name(struct runtime_names *names, struct name_store *store,
                              struct frame_key key, uint64_t address)
{
    const void *number = map_get(&names->waiting, address);
    const struct frame_key *known = number ? &waiting_frame(store, number)->key : NULL;
    if (known && known->segment == key.segment && known->offset == key.offset)
        return (frame_id)(uintptr_t)number;
    const frame_id id = frames_add(&store->frames, key);
    map_put(&names->waiting, address, (void *)(uintptr_t)id);
    return id;
}

frame_id runtime_names_frame(struct runtime_names *names, struct name_store *store,
                             struct frame_key key, uint64_t address, uint64_t time)
{
    if (names->dump && time)
        replay_dump(names, store, time);
    key.variant = jit_table_find(&names->current, address).name;
    if (!key.variant)
        return wait_for_name(names, store, key, address);
    const frame_id id = frames_intern(&store->frames, key);
    frames_get(&store->frames, id)->name = key.variant;
    return id;
}

/* Returns how many addresses the table gives to several functions. */
static size_t name_waiting(struct runtime_names *names, struct name_store *store,
                           const struct jit_table *table)
{
    size_t contested = 0;
    map_each (waiting, &names->waiting) {
        struct stack_frame *frame = waiting_frame(store, waiting->value);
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
        struct stack_frame *frame = waiting_frame(store, waiting->value);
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
    if (!names->dump)
        return;
    file_close(&names->dump->fd);
    jitdump_deinit(&names->dump->reader);
    jit_table_deinit(&names->dump->untimed);
    free(TAKE(names->dump));
}

#include "converter/report/wait_frames.h"

#include "converter/report/code.h"
#include "converter/report/threads.h"
#include "converter/report/wait_calls.h"
#include "lib/base/map.h"
#include "lib/base/text.h"

#define IDLE_MARK "[idle"
/* Where no thread is busy, fewer than this may be a deadlock, and not a pool. */
#define SMALLEST_POOL 3

struct wait_folder {
    struct profile *profile;
    struct thread_times threads;
    struct code_source places; /* Without its profile, unnamed functions get no place. */
    struct wait_call *calls;   /* By sample. */
    bool *is_idle;             /* By thread. */
    struct map locations;      /* From a function and the location above it. */
};

static void wait_folder_deinit(struct wait_folder *folder)
{
    thread_times_deinit(&folder->threads);
    code_source_deinit(&folder->places);
    free(folder->calls);
    free(folder->is_idle);
    map_deinit(&folder->locations);
}

static int64_t waited(const struct wait_folder *folder, size_t sample)
{
    return profile_values(folder->profile,
                          &folder->profile->samples.items[sample])[folder->threads.off_cpu];
}

static uint32_t thread_of(const struct wait_folder *folder, size_t sample)
{
    return folder->threads.of_labels[folder->profile->samples.items[sample].labels];
}

static bool is_first_thread(const struct thread_time *thread)
{
    return thread->tid && thread->tid == thread->pid;
}

/* A thread that waits for the network is usually what the user wants to know about, unless it is
 * one of a pool. */
static void unpark_lone_network_waits(struct wait_folder *folder)
{
    SCOPED(map_deinit) struct map seen = {0};
    AUTO_FREE uint32_t *thread_counts =
        xcalloc(folder->profile->functions.count + 1, sizeof *thread_counts);
    const size_t count = folder->profile->samples.count;
    for (size_t i = 0; i < count; i++) {
        const function_id owner = folder->calls[i].owner.function;
        if (folder->calls[i].parking == PARKING_FOR_NETWORK &&
            !map_put(&seen, (uint64_t)owner << 32 | thread_of(folder, i), folder))
            thread_counts[owner]++;
    }
    for (size_t i = 0; i < count; i++) {
        struct wait_call *call = &folder->calls[i];
        if (call->parking == PARKING_FOR_NETWORK &&
            (is_first_thread(&folder->threads.list.items[thread_of(folder, i)]) ||
             (call->has_owner && thread_counts[call->owner.function] < SMALLEST_POOL)))
            call->parking = PARKING_NONE;
    }
}

/* Where none of the user's code is on the stack, it is a runtime's or the kernel's own thread. */
static bool is_idle_wait(const struct wait_folder *folder, size_t sample)
{
    const struct wait_call *call = &folder->calls[sample];
    const uint32_t thread = thread_of(folder, sample);
    return call->parking &&
           (folder->is_idle[thread] ||
            (!call->has_owner && !is_first_thread(&folder->threads.list.items[thread])));
}

static void find_idle_threads(struct wait_folder *folder)
{
    const size_t count = folder->threads.list.count;
    AUTO_FREE double *parked = xcalloc(count, sizeof *parked);
    for (size_t i = 0; i < folder->profile->samples.count; i++)
        parked[thread_of(folder, i)] += folder->calls[i].parking ? (double)waited(folder, i) : 0;
    size_t busy_count = 0, pool_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct thread_time *thread = &folder->threads.list.items[i];
        folder->is_idle[i] = thread->wall > 0 && parked[i] >= IDLE_SHARE * thread->wall;
        busy_count += thread->wall > 0 && !folder->is_idle[i];
        pool_count += folder->is_idle[i] && !is_first_thread(thread);
    }
    for (size_t i = 0; !busy_count && i < count; i++)
        folder->is_idle[i] &=
            pool_count >= SMALLEST_POOL && !is_first_thread(&folder->threads.list.items[i]);
}

static char *name_of_owner(struct wait_folder *folder, size_t sample, location_id location)
{
    const struct profile *profile = folder->profile;
    const struct wait_call *call = &folder->calls[sample];
    if (call->owner.function)
        return xstrdup(
            profile_text(profile, profile_function(profile, call->owner.function)->name));
    return call->has_owner && folder->places.profile
               ? code_describe_place(&folder->places, profile_location(profile, location), false)
               : xstrdup("");
}

static char *name_of_wait(struct wait_folder *folder, size_t sample, location_id location)
{
    const struct profile *profile = folder->profile;
    AUTO_FREE char *who = name_of_owner(folder, sample, location);
    const char *gap = *who ? " " : "", *call = folder->calls[sample].call;
    if (time_kind_of_wait(profile, profile->samples.items[sample].labels) == TIME_RUNNABLE)
        return xasprintf("%s%s[runnable]", who, gap);
    return xasprintf("%s%s%s%s%.*s]", who, gap, is_idle_wait(folder, sample) ? IDLE_MARK : "[waits",
                     *call ? " in " : "", (int)strcspn(call, "@"), call);
}

/* It has the place of the user's own frame, so that its line and its binary get the time. */
static location_id location_of_wait(struct wait_folder *folder, size_t sample, location_id above)
{
    struct profile *profile = folder->profile;
    struct pprof_line line = folder->calls[sample].owner;
    const struct pprof_function *owner = profile_function(profile, line.function);
    struct pprof_function function = owner ? *owner : (struct pprof_function){0};
    AUTO_FREE char *name = name_of_wait(folder, sample, above);
    function.name = function.system_name = profile_string(profile, name);
    line.function = profile_intern_function(profile, function);
    const uint64_t key = (uint64_t)line.function << 32 | above;
    location_id id = (location_id)(uintptr_t)map_get(&folder->locations, key);
    if (id)
        return id;
    const struct pprof_location place =
        above ? *profile_location(profile, above) : (struct pprof_location){0};
    id = profile_add_location(profile, place.mapping, place.address);
    profile_set_lines(profile, profile_location(profile, id), &line, 1);
    map_put(&folder->locations, key, (void *)(uintptr_t)id);
    return id;
}

static void fold(struct wait_folder *folder, size_t position)
{
    struct profile *profile = folder->profile;
    struct pprof_sample *sample = &profile->samples.items[position];
    const uint32_t cut = folder->calls[position].depth, kept = sample->depth - cut;
    if (!sample->depth || !profile_location(profile, sample->stack[0])->mapping)
        return;
    AUTO_VEC VEC(location_id) stack = {0};
    vec_push(&stack, location_of_wait(folder, position, kept ? sample->stack[cut] : 0));
    vec_append(&stack, sample->stack + cut, kept);
    sample->stack = arena_copy(&profile->arena, stack.items, stack.count * sizeof *stack.items);
    sample->depth = kept + 1;
}

void wait_frames_fold(struct profile *profile, bool shows_offsets)
{
    SCOPED(wait_folder_deinit)
    struct wait_folder folder = {
        profile, thread_times_of(profile), {shows_offsets ? profile : NULL}};
    if (folder.threads.off_cpu == SIZE_MAX)
        return;
    const size_t count = profile->samples.count;
    folder.calls = xcalloc(count, sizeof *folder.calls);
    folder.is_idle = xcalloc(folder.threads.list.count, sizeof *folder.is_idle);
    for (size_t i = 0; i < count; i++)
        if (waited(&folder, i))
            folder.calls[i] = wait_call_of(profile, &profile->samples.items[i]);
    unpark_lone_network_waits(&folder);
    find_idle_threads(&folder);
    for (size_t i = 0; i < count; i++)
        if (waited(&folder, i))
            fold(&folder, i);
    profile_forget_indexes(profile);
}

bool wait_frame_is_idle(const char *name)
{
    return strstr(name, IDLE_MARK " in ") || text_ends_with(name, IDLE_MARK "]");
}

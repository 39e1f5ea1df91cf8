#include "converter/report/wait_frames.h"

#include "converter/report/threads.h"
#include "converter/report/wait_calls.h"
#include "lib/base/map.h"
#include "lib/base/text.h"

#define IDLE_MARK "[idle"
/* The shares of its time that an idle thread spends parked, and running. */
#define LEAST_PARKED 0.9
#define MOST_RUNNING 0.02
/* Where no thread is busy, fewer than this may be a deadlock, and not a pool. */
#define SMALLEST_POOL 3

struct wait_folder {
    struct profile *profile;
    struct thread_times threads;
    struct wait_call *calls; /* By sample. */
    bool *is_idle;           /* By thread. */
    struct map locations;    /* From a function and a line. */
};

static void wait_folder_deinit(struct wait_folder *folder)
{
    thread_times_deinit(&folder->threads);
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

/* A first thread that waits for the network is usually what the user wants to know about. */
static bool is_parked(const struct wait_folder *folder, size_t sample)
{
    const enum parking parking = folder->calls[sample].parking;
    return parking == PARKING_FOR_WORK ||
           (parking == PARKING_FOR_NETWORK &&
            !is_first_thread(&folder->threads.list.items[thread_of(folder, sample)]));
}

static void find_idle_threads(struct wait_folder *folder)
{
    const size_t count = folder->threads.list.count;
    AUTO_FREE double *parked = xcalloc(count, sizeof *parked);
    for (size_t i = 0; i < folder->profile->samples.count; i++)
        parked[thread_of(folder, i)] += is_parked(folder, i) ? (double)waited(folder, i) : 0;
    size_t busy_count = 0, pool_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct thread_time *thread = &folder->threads.list.items[i];
        folder->is_idle[i] = thread->wall > 0 && parked[i] >= LEAST_PARKED * thread->wall &&
                             thread->nanos[TIME_RUNNING] <= MOST_RUNNING * thread->wall;
        busy_count += thread->wall > 0 && !folder->is_idle[i];
        pool_count += folder->is_idle[i] && !is_first_thread(thread);
    }
    for (size_t i = 0; !busy_count && i < count; i++)
        folder->is_idle[i] &=
            pool_count >= SMALLEST_POOL && !is_first_thread(&folder->threads.list.items[i]);
}

static char *name_of_wait(const struct wait_folder *folder, size_t sample)
{
    const struct profile *profile = folder->profile;
    const struct wait_call *call = &folder->calls[sample];
    const struct pprof_function *owner = profile_function(profile, call->owner.function);
    const char *who = owner ? profile_text(profile, owner->name) : "", *gap = *who ? " " : "";
    if (time_kind_of_wait(profile, profile->samples.items[sample].labels) == TIME_RUNNABLE)
        return xasprintf("%s%s[runnable]", who, gap);
    const bool is_idle = folder->is_idle[thread_of(folder, sample)] && is_parked(folder, sample);
    /* The C library's aliases of a call. */
    const char *bare = call->call + (text_starts_with(call->call, "__GI_") ? strlen("__GI_") : 0);
    bare += strspn(bare, "_");
    bare += text_starts_with(bare, "libc_") ? strlen("libc_") : 0;
    return xasprintf("%s%s%s%s%.*s]", who, gap, is_idle ? IDLE_MARK : "[waits", *bare ? " in " : "",
                     (int)strcspn(bare, "@"), bare);
}

/* It has the place of the user's own frame, so that its line and its binary get the time. */
static location_id location_of_wait(struct wait_folder *folder, size_t sample, mapping_id mapping)
{
    struct profile *profile = folder->profile;
    struct pprof_line line = folder->calls[sample].owner;
    const struct pprof_function *owner = profile_function(profile, line.function);
    struct pprof_function function = owner ? *owner : (struct pprof_function){0};
    AUTO_FREE char *name = name_of_wait(folder, sample);
    function.name = function.system_name = profile_string(profile, name);
    line.function = profile_intern_function(profile, function);
    const uint64_t key = (uint64_t)line.function << 32 | (uint32_t)line.line;
    location_id id = (location_id)(uintptr_t)map_get(&folder->locations, key);
    if (id && profile_location(profile, id)->mapping == mapping)
        return id;
    id = profile_add_location(profile, mapping, 0);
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
    const mapping_id mapping = kept ? profile_location(profile, sample->stack[cut])->mapping : 0;
    AUTO_VEC VEC(location_id) stack = {0};
    vec_push(&stack, location_of_wait(folder, position, mapping));
    vec_append(&stack, sample->stack + cut, kept);
    sample->stack = arena_copy(&profile->arena, stack.items, stack.count * sizeof *stack.items);
    sample->depth = kept + 1;
}

void wait_frames_fold(struct profile *profile)
{
    SCOPED(wait_folder_deinit) struct wait_folder folder = {profile, thread_times_of(profile)};
    if (folder.threads.off_cpu == SIZE_MAX)
        return;
    const size_t count = profile->samples.count;
    folder.calls = xcalloc(count, sizeof *folder.calls);
    folder.is_idle = xcalloc(folder.threads.list.count, sizeof *folder.is_idle);
    for (size_t i = 0; i < count; i++)
        if (waited(&folder, i))
            folder.calls[i] = wait_call_of(profile, &profile->samples.items[i]);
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

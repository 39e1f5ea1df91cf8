#include "converter/report/wait_calls.h"

#include "lib/base/text.h"
#include "lib/space/code_kind.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; *starts; starts++)
        if (text_starts_with(text, *starts))
            return true;
    return false;
}

static bool holds_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

static bool is_system_binary(const char *path)
{
    return starts_with_any(path_base_name(path),
                           WORDS("libc.", "libc-", "libpthread", "librt.", "librt-", "ld-",
                                 "libstdc++", "libc++", "libgcc_s", "libgomp", "libomp", "libstd-",
                                 "libsystem_"));
}

/* For a static program, inlined code, and a runtime's own library. */
static bool is_system_function(const char *name, const char *file)
{
    static const char *const calls[] = {
        "read",      "write",           "pread",       "pwrite",       "pread64",
        "pwrite64",  "readv",           "writev",      "recv",         "send",
        "recvfrom",  "recvmsg",         "sendto",      "sendmsg",      "accept",
        "accept4",   "connect",         "poll",        "ppoll",        "select",
        "pselect",   "epoll_wait",      "epoll_pwait", "sleep",        "usleep",
        "nanosleep", "clock_nanosleep", "fsync",       "fdatasync",    "wait4",
        "waitpid",   "pause",           "syscall",     "start_thread", "clone",
        "clone3",    "thread_start",    "_start"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (!*file && text_equals(name, calls[i]))
            return true;
    return starts_with_any(name, WORDS("pthread_", "sem_", "futex_", "lll_", "do_futex", "__libc_",
                                       "__GI_", "__pthread", "___pthread", "__lll_", "__futex",
                                       "__new_sem", "__syscall", "__internal_syscall", "__gthread",
                                       "__clock_nanosleep", "std::", "<std::", "core::", "runtime.",
                                       "runtime/", "syscall.", "internal/", "os.", "os/", "net.",
                                       "net/", "io.", "bufio.", "sync.", "time.", "java.", "jdk.",
                                       "sun.", "System.")) ||
           holds_any(file, WORDS("/sysdeps/", "/include/c++/", "/rustc/", "node:", "<frozen ",
                                 "<internal:")) ||
           (holds_any(file, WORDS("/lib/python3", "/lib/ruby/")) &&
            !holds_any(file, WORDS("-packages/", "/gems/")));
}

/* What the frames below the user's have shown so far. */
struct wait_reading {
    struct wait_call found;
    const char *system_call;
    bool is_lock_or_sleep, has_library_script;
    /* The call as it stood at the end of the frames of the kernel and the C library. */
    struct wait_call innermost;
};

static void read_name(struct wait_reading *reading, const char *name, bool is_in_kernel)
{
    const char *system_call = is_in_kernel ? strstr(name, "_sys_") : NULL;
    if (system_call)
        reading->system_call = system_call + strlen("_sys_");
    else if (is_in_kernel && text_starts_with(name, "sys_"))
        reading->system_call = name + strlen("sys_");
    else if (is_in_kernel && !reading->system_call &&
             holds_any(name, WORDS("page_fault", "mem_abort")))
        reading->system_call = "a page fault";
    if (!is_in_kernel)
        reading->found.call = name;
    reading->is_lock_or_sleep |=
        !is_in_kernel &&
        holds_any(name, WORDS("mutex_lock", "monitorenter", "mutex::lock", "Mutex::lock",
                              "lock_wait", "rwlock", "Lock.lock", "Thread.sleep"));
    if (holds_any(name, WORDS("futex", "cond_wait", "cond_timedwait", "cond_clockwait", "sem_wait",
                              "sem_timedwait", "sem_clockwait", "pthread_join", "sigwait",
                              "sigtimedwait")))
        reading->found.parking = PARKING_FOR_WORK;
    else if (holds_any(name, WORDS("poll", "select", "accept")))
        reading->found.parking = PARKING_FOR_NETWORK;
}

static enum code_kind kind_of(const struct profile *profile, const struct pprof_location *location,
                              const char **path)
{
    const struct pprof_mapping *mapping = profile_mapping(profile, location->mapping);
    *path = mapping ? profile_text(profile, mapping->file) : "";
    return code_kind_of(*path);
}

/* True if the location holds the user's frame. Under a script, all native code is part of the call.
 */
static bool read_location(const struct profile *profile, const struct pprof_location *location,
                          bool has_script, struct wait_reading *reading)
{
    const char *path;
    const enum code_kind kind = kind_of(profile, location, &path);
    const bool is_in_kernel = code_is_in_host_kernel(kind);
    const bool is_system = is_in_kernel || kind == CODE_VDSO || is_system_binary(path) ||
                           (has_script && kind != CODE_SCRIPT);
    if (profile_location_is_marker(profile, location, FRAME_TRUNCATED))
        return false;
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct pprof_function *function =
            profile_function(profile, location->lines[i].function);
        if (!function || !function->name)
            continue;
        const char *name = profile_text(profile, function->name);
        if (!is_system && !text_ends_with(name, "@plt") &&
            !is_system_function(name, profile_text(profile, function->file))) {
            reading->found.owner = location->lines[i];
            return true;
        }
        reading->has_library_script |= kind == CODE_SCRIPT;
        read_name(reading, name, is_in_kernel);
    }
    if (reading->innermost.depth == reading->found.depth &&
        (is_in_kernel || kind == CODE_VDSO || is_system_binary(path))) {
        reading->innermost = reading->found;
        reading->innermost.depth++;
    }
    return !is_system && !profile_location_is_named(profile, location);
}

/* Debug information shows the C library's inner names for a call. */
static const char *usual_name(const char *call)
{
    static const char *const names[][2] = {{"pthread_clockjoin", "pthread_join"},
                                           {"new_sem_wait", "sem_wait"},
                                           {"pthread_cond_timedwait", "pthread_cond_timedwait"}};
    call += text_starts_with(call, "__GI_") ? strlen("__GI_") : 0;
    call += text_starts_with(call, "_") && !strchr(call, '.') ? strspn(call, "_") : 0;
    call += text_starts_with(call, "libc_") ? strlen("libc_") : 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(call, names[i][0]))
            return names[i][1];
    return call;
}

static enum parking parking_of(const struct wait_reading *reading, bool has_script)
{
    const struct wait_call *found = &reading->found;
    /* A script waits for work through its library, and takes a lock directly. */
    const bool is_script_lock =
        has_script && !reading->has_library_script && found->parking != PARKING_FOR_NETWORK;
    if (reading->is_lock_or_sleep || is_script_lock)
        return PARKING_NONE;
    /* A stripped C library hides what a join or a semaphore goes on to, and /proc shows no kernel.
     */
    const bool is_hidden = !found->call && !reading->system_call && found->depth;
    return is_hidden ? PARKING_FOR_WORK : found->parking;
}

struct wait_call wait_call_of(const struct profile *profile, const struct pprof_sample *sample)
{
    bool has_script = false;
    const char *path;
    for (uint32_t i = 0; i < sample->depth; i++)
        has_script |=
            kind_of(profile, profile_location(profile, sample->stack[i]), &path) == CODE_SCRIPT;
    struct wait_reading reading = {0};
    struct wait_call *found = &reading.found;
    while (found->depth < sample->depth &&
           !read_location(profile, profile_location(profile, sample->stack[found->depth]),
                          has_script, &reading))
        found->depth++;
    found->has_owner = found->depth < sample->depth;
    found->parking = parking_of(&reading, has_script);
    if (!found->has_owner) {
        found->depth = reading.innermost.depth;
        found->call = reading.innermost.call;
    }
    found->call = found->call           ? usual_name(found->call)
                  : reading.system_call ? reading.system_call
                                        : "";
    return *found;
}

#include "lib/net/fetcher.h"

#include <elf.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/net/library.h"
#include "lib/net/url.h"

#define HTTP_NOT_FOUND 404

struct client_calls {
    LIBRARY_POINTER(debuginfod_begin);
    LIBRARY_POINTER(debuginfod_end);
    LIBRARY_POINTER(debuginfod_find_debuginfo);
    LIBRARY_POINTER(debuginfod_find_executable);
    LIBRARY_POINTER(debuginfod_set_progressfn);
    LIBRARY_POINTER(debuginfod_set_verbose_fd);
};

struct fetcher {
    const struct observer *observer;
    char *setting;     /* The variable, as it was given. */
    text_list servers; /* Those that have not failed. */
    struct client_calls calls;
    debuginfod_client *client;
    bool has_lost_server;
    char *activity;
};

/* The progress callback gets no context, short of a call into the library that it cannot reach. */
/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables) */
static _Thread_local const struct fetcher *running_fetcher;

struct fetcher *fetcher_create(const struct observer *observer)
{
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;
    struct fetcher *fetcher = NEW(struct fetcher);
    fetcher->observer = observer;
    fetcher->setting = xstrdup(servers);
    text_list_split(&fetcher->servers, servers, ' ');
    return fetcher;
}

void fetcher_destroy(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    if (fetcher->client)
        fetcher->calls.debuginfod_end(fetcher->client);
    free(fetcher->setting);
    text_list_deinit(&fetcher->servers);
    free(fetcher->activity);
    free(fetcher);
}

static int show_progress(debuginfod_client *client, long done, long total)
{
    (void)client;
    observer_progress(running_fetcher->observer, running_fetcher->activity,
                      (uint64_t)MAX_OF(done, 0), (uint64_t)MAX_OF(total, 0));
    return 0;
}

static struct error *start_client(struct fetcher *fetcher)
{
    static const struct library_function functions[] = {
        LIBRARY_FUNCTION(struct client_calls, debuginfod_begin),
        LIBRARY_FUNCTION(struct client_calls, debuginfod_end),
        LIBRARY_FUNCTION(struct client_calls, debuginfod_find_debuginfo),
        LIBRARY_FUNCTION(struct client_calls, debuginfod_find_executable),
        LIBRARY_FUNCTION(struct client_calls, debuginfod_set_progressfn),
        LIBRARY_FUNCTION(struct client_calls, debuginfod_set_verbose_fd),
    };
    static const char *const names[] = {"libdebuginfod.so.1", NULL};
    const struct shared_library library = {names, "libdebuginfod1", functions, COUNT_OF(functions)};
    TRY(library_load(&library, &fetcher->calls));
    fetcher->client = fetcher->calls.debuginfod_begin();
    if (!fetcher->client)
        return error_new(ERROR_SYSTEM, "libdebuginfod did not start");
    fetcher->calls.debuginfod_set_progressfn(fetcher->client, show_progress);
    AUTO_FREE char *shown = url_without_secrets(fetcher->setting);
    observer_tell(fetcher->observer, NOTICE_INFO,
                  "fetching what is missing from %s (DEBUGINFOD_URLS; --offline forbids it)",
                  shown);
    return NULL;
}

/*
 * libdebuginfod reports every HTTP error as "no such file", and one server's silence is hidden by
 * another's answer. Only its log tells them apart.
 */
static struct error *failure_in_log(int log)
{
    static const char marker[] = "returned error: ";
    char text[16 * KIB];
    size_t size;
    if (log < 0 || file_read_at(log, 0, text, sizeof text - 1, &size) != 0)
        return NULL;
    text[size] = '\0';
    if (strstr(text, "Timeout was reached"))
        return error_new(ERROR_SYSTEM, "it timed out (DEBUGINFOD_TIMEOUT sets the seconds)");
    for (const char *at = text; (at = strstr(at, marker)); at++) {
        const long status = strtol(at + strlen(marker), NULL, 10);
        /* An object store that may not be listed says 403 for a missing file. */
        if (status != HTTP_NOT_FOUND && status != 403 && status != 406)
            return error_new(ERROR_SYSTEM, "it answered with HTTP status %ld", status);
    }
    return NULL;
}

/*
 * The library reads its servers from the environment at each query. The variable is always set, so
 * only its pointer changes, and other threads' look-ups are not disturbed.
 */
static void choose_servers(const char *urls)
{
    if (setenv(DEBUGINFOD_URLS_ENV_VAR, urls, true) != 0)
        out_of_memory();
}

/* `*path` stays NULL if the servers answer that they lack the file. */
static struct error *ask(struct fetcher *fetcher, const char *urls, const char *key,
                         const char *kind, char **path)
{
    AUTO_CLOSE int log = -1;
    error_destroy(file_open_scratch(&log));
    fetcher->calls.debuginfod_set_verbose_fd(fetcher->client, log);
    running_fetcher = fetcher;
    choose_servers(urls);
    AUTO_CLOSE int result =
        (text_equals(kind, SERVED_DEBUGINFO) ? fetcher->calls.debuginfod_find_debuginfo
                                             : fetcher->calls.debuginfod_find_executable)(
            fetcher->client, (const unsigned char *)key, 0, path);
    choose_servers(fetcher->setting);
    if (result >= 0)
        return NULL;
    TRY(failure_in_log(log));
    const bool is_about_this_file = result == -ENOENT || result == -EFBIG;
    return is_about_this_file ? NULL : error_new(ERROR_SYSTEM, "%s", strerror(-result));
}

static char *path_in_cache(const char *key, const char *kind)
{
    const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR);
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen)
        return xasprintf("%s/%s/%s", chosen, key, kind);
    AUTO_FREE char *older = xasprintf("%s/.debuginfod_client_cache", home ? home : "");
    if (access(older, F_OK) == 0)
        return xasprintf("%s/%s/%s", older, key, kind);
    return caches ? xasprintf("%s/debuginfod_client/%s/%s", caches, key, kind)
                  : xasprintf("%s/.cache/debuginfod_client/%s/%s", home ? home : "", key, kind);
}

/* An empty file records a miss, which would keep any other server from being asked. */
static void forget_miss(const char *key, const char *kind)
{
    AUTO_FREE char *cached = path_in_cache(key, kind);
    struct stat status;
    if (stat(cached, &status) == 0 && status.st_size == 0)
        unlink(cached);
}

/* Removes from the cache what is no ELF file, such as a sign-in page. `*path` may be NULL. */
static struct error *refuse_other_content(char **path)
{
    AUTO_CLOSE int fd = -1;
    struct stat status;
    char magic[SELFMAG] = {0};
    size_t size;
    if (!*path)
        return NULL;
    TRY(file_open_regular(*path, &fd, &status));
    if (file_read_at(fd, 0, magic, SELFMAG, &size) == 0 && memcmp(magic, ELFMAG, SELFMAG) == 0)
        return NULL;
    unlink(*path);
    free(TAKE(*path));
    return error_new(ERROR_SYSTEM, "it sent something other than an ELF file");
}

static void warn_of_failure(struct fetcher *fetcher, const char *urls, const struct error *failure)
{
    AUTO_FREE char *shown = url_without_secrets(urls);
    fetcher->has_lost_server = true;
    observer_tell(fetcher->observer, NOTICE_WARNING, "cannot fetch from %s: %s; %s", shown,
                  failure->message, failure->hint ? failure->hint : "going on without it");
}

/* Asked together, the servers do not show which of them failed. */
static void ask_each(struct fetcher *fetcher, const char *key, const char *kind, char **path)
{
    size_t kept = 0;
    vec_each (server, &fetcher->servers) {
        AUTO(error_destroy) struct error *failure = NULL;
        if (!*path) {
            forget_miss(key, kind);
            failure = ask(fetcher, *server, key, kind, path);
            failure = failure ? failure : refuse_other_content(path);
        }
        if (failure) {
            warn_of_failure(fetcher, *server, failure);
            free(*server);
        } else {
            fetcher->servers.items[kept++] = *server;
        }
    }
    fetcher->servers.count = kept;
}

static void ask_all(struct fetcher *fetcher, const char *key, const char *kind, char **path)
{
    AUTO_VEC byte_buffer urls = {0};
    vec_each (server, &fetcher->servers)
        buffer_printf(&urls, "%s%s", urls.count ? " " : "", *server);
    AUTO(error_destroy) struct error *failure = fetcher->client ? NULL : start_client(fetcher);
    const bool has_choice = !failure && fetcher->servers.count > 1;
    if (!failure)
        failure = ask(fetcher, buffer_text(&urls), key, kind, path);
    if (!failure && has_choice)
        failure = refuse_other_content(path);
    if (failure && has_choice) {
        ask_each(fetcher, key, kind, path);
    } else if (failure) {
        warn_of_failure(fetcher, buffer_text(&urls), failure);
        text_list_deinit(&fetcher->servers);
        fetcher->servers = (text_list){0};
    }
}

struct error *fetcher_get(struct fetcher *fetcher, const char *key, const char *kind,
                          const char *label, char **path)
{
    *path = NULL;
    if (fetcher->servers.count) {
        free(fetcher->activity);
        fetcher->activity = xasprintf("fetching %s", label);
        ask_all(fetcher, key, kind, path);
        /* The server that failed may have the file, once it has recovered. */
        if (fetcher->has_lost_server)
            forget_miss(key, kind);
    }
    if (*path || fetcher->servers.count)
        return *path ? NULL : error_new(ERROR_INPUT, "not on the server");
    AUTO_FREE char *cached = path_in_cache(key, kind);
    struct stat status;
    if (stat(cached, &status) != 0 || status.st_size == 0)
        return error_new(ERROR_SYSTEM, "the server is not available");
    *path = TAKE(cached);
    return NULL;
}

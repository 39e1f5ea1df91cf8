#include "lib/net/fetcher.h"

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
    char *servers; /* For messages. */
    struct client_calls calls;
    debuginfod_client *client;
    bool has_given_up;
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
    fetcher->servers = url_without_secrets(servers);
    return fetcher;
}

void fetcher_destroy(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    if (fetcher->client)
        fetcher->calls.debuginfod_end(fetcher->client);
    free(fetcher->servers);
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
    observer_tell(fetcher->observer, NOTICE_INFO,
                  "fetching what is missing from %s (DEBUGINFOD_URLS; --offline forbids it)",
                  fetcher->servers);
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

/* `*path` stays NULL if the servers answer that they lack the file. */
static struct error *ask(struct fetcher *fetcher, const char *key, const char *kind, char **path)
{
    if (!fetcher->client)
        TRY(start_client(fetcher));
    AUTO_CLOSE int log = -1;
    error_destroy(file_open_scratch(&log));
    fetcher->calls.debuginfod_set_verbose_fd(fetcher->client, log);
    running_fetcher = fetcher;
    AUTO_CLOSE int result =
        (text_equals(kind, SERVED_DEBUGINFO) ? fetcher->calls.debuginfod_find_debuginfo
                                             : fetcher->calls.debuginfod_find_executable)(
            fetcher->client, (const unsigned char *)key, 0, path);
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
    return caches ? xasprintf("%s/debuginfod_client/%s/%s", caches, key, kind)
                  : xasprintf("%s/.cache/debuginfod_client/%s/%s", home ? home : "", key, kind);
}

struct error *fetcher_get(struct fetcher *fetcher, const char *key, const char *kind,
                          const char *label, char **path)
{
    *path = NULL;
    AUTO(error_destroy) struct error *failure = NULL;
    if (!fetcher->has_given_up) {
        free(fetcher->activity);
        fetcher->activity = xasprintf("fetching %s", label);
        failure = ask(fetcher, key, kind, path);
        if (!failure)
            return *path ? NULL : error_new(ERROR_INPUT, "not on the server");
        fetcher->has_given_up = true;
        observer_tell(fetcher->observer, NOTICE_WARNING, "cannot fetch from %s: %s; %s",
                      fetcher->servers, failure->message,
                      failure->hint ? failure->hint : "going on without it");
    }
    AUTO_FREE char *cached = path_in_cache(key, kind);
    struct stat status;
    const bool is_cached = stat(cached, &status) == 0;
    if (is_cached && status.st_size > 0) {
        *path = TAKE(cached);
        return NULL;
    }
    /* An empty file records a miss, which would hide the server's recovery from the next run. */
    if (is_cached && failure)
        unlink(cached);
    return error_new(ERROR_SYSTEM, "the server is not available");
}

#include "lib/net/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <strings.h>
#include <time.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/net/library.h"
#include "lib/net/url.h"

/* They are functions too, and we call them through pointers. */
#undef curl_easy_setopt
#undef curl_easy_getinfo

#define MOST_ATTEMPTS 5
#define MOST_TIMED_OUT_ATTEMPTS 2
#define FIRST_PAUSE_MILLIS 250
#define LONGEST_PAUSE_SECONDS 30
#define MOST_REDIRECTS 5
/* A server may ignore the range, and send all of a large file. */
#define MOST_PEEKED_BYTES 65536

struct curl_calls {
    LIBRARY_POINTER(curl_easy_init);
    LIBRARY_POINTER(curl_easy_reset);
    LIBRARY_POINTER(curl_easy_setopt);
    LIBRARY_POINTER(curl_easy_perform);
    LIBRARY_POINTER(curl_easy_getinfo);
    LIBRARY_POINTER(curl_easy_strerror);
    LIBRARY_POINTER(curl_easy_cleanup);
    LIBRARY_POINTER(curl_url);
    LIBRARY_POINTER(curl_url_set);
    LIBRARY_POINTER(curl_url_get);
    LIBRARY_POINTER(curl_url_cleanup);
    LIBRARY_POINTER(curl_free);
};

struct http_client {
    struct http_options options;
    struct curl_calls calls;
    CURL *handle;
};

struct transfer {
    const struct http_client *client;
    const struct http_request *request;
    struct http_answer *answer;
    size_t sent, received;
};

struct error *http_client_create(const struct http_options *options, struct http_client **client)
{
    static const struct library_function functions[] = {
        LIBRARY_FUNCTION(struct curl_calls, curl_easy_init),
        LIBRARY_FUNCTION(struct curl_calls, curl_easy_reset),
        LIBRARY_FUNCTION(struct curl_calls, curl_easy_setopt),
        LIBRARY_FUNCTION(struct curl_calls, curl_easy_perform),
        LIBRARY_FUNCTION(struct curl_calls, curl_easy_getinfo),
        LIBRARY_FUNCTION(struct curl_calls, curl_easy_strerror),
        LIBRARY_FUNCTION(struct curl_calls, curl_easy_cleanup),
        LIBRARY_FUNCTION(struct curl_calls, curl_url),
        LIBRARY_FUNCTION(struct curl_calls, curl_url_set),
        LIBRARY_FUNCTION(struct curl_calls, curl_url_get),
        LIBRARY_FUNCTION(struct curl_calls, curl_url_cleanup),
        LIBRARY_FUNCTION(struct curl_calls, curl_free),
    };
    static const char *const names[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib",
                                        NULL};
    const struct shared_library library = {names, "libcurl4", functions, COUNT_OF(functions)};
    AUTO_FREE struct http_client *created = NEW(struct http_client);
    created->options = *options;
    TRY(library_load(&library, &created->calls));
    created->handle = created->calls.curl_easy_init();
    if (!created->handle)
        return error_new(ERROR_SYSTEM, "libcurl did not start");
    *client = TAKE(created);
    return NULL;
}

void http_client_destroy(struct http_client *client)
{
    if (client)
        client->calls.curl_easy_cleanup(client->handle);
    free(client);
}

/* The scheme, host and port that libcurl would connect to, or NULL. The caller frees it. */
static char *origin_of(const struct curl_calls *calls, const char *url)
{
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    AUTO_VEC byte_buffer origin = {0};
    CURLU *parsed = calls->curl_url();
    bool is_valid = parsed && calls->curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK;
    for (size_t i = 0; is_valid && i < COUNT_OF(parts); i++) {
        char *part = NULL;
        is_valid = calls->curl_url_get(parsed, parts[i], &part, CURLU_DEFAULT_PORT) == CURLUE_OK;
        buffer_printf(&origin, "%s ", is_valid ? part : "");
        calls->curl_free(part);
    }
    calls->curl_url_cleanup(parsed);
    return is_valid ? buffer_take_text(&origin) : NULL;
}

bool http_is_own_origin(const struct http_client *client, const char *url)
{
    AUTO_FREE char *own = origin_of(&client->calls, client->options.origin);
    AUTO_FREE char *other = origin_of(&client->calls, url);
    return own && other && strcasecmp(own, other) == 0;
}

static size_t supply_body(char *buffer, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    const struct cursor body = transfer->request->body;
    const size_t taken = MIN_OF(size * count, body.left - transfer->sent);
    memcpy(buffer, body.next + transfer->sent, taken);
    transfer->sent += taken;
    observer_progress(transfer->client->options.observer, transfer->request->activity,
                      transfer->sent, body.left);
    return taken;
}

/* libcurl starts over by itself when a kept connection turns out to be closed. */
static int rewind_body(void *context, curl_off_t offset, int origin)
{
    ((struct transfer *)context)->sent = 0;
    return offset == 0 && origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static bool has_seen_enough(const struct transfer *transfer)
{
    return transfer->request->method == HTTP_PEEK && transfer->received > MOST_PEEKED_BYTES;
}

static size_t take_reply(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct http_answer *answer = transfer->answer;
    if (transfer->received < sizeof answer->start)
        memcpy(answer->start + transfer->received, bytes,
               MIN_OF(size * count, sizeof answer->start - transfer->received));
    transfer->received += size * count;
    return has_seen_enough(transfer) ? 0 : size * count;
}

static CURLcode perform(struct http_client *client, const struct http_request *request,
                        const char *url, struct http_answer *answer)
{
    CURL *handle = client->handle;
    __typeof__(curl_easy_setopt) *set = client->calls.curl_easy_setopt;
    const struct http_options *options = &client->options;
    struct transfer transfer = {client, request, answer};
    client->calls.curl_easy_reset(handle);
    set(handle, CURLOPT_URL, url);
    set(handle, CURLOPT_USERAGENT, "perfport");
    set(handle, CURLOPT_NOSIGNAL, 1L);
    set(handle, CURLOPT_CONNECTTIMEOUT, (long)options->timeout_seconds);
    set(handle, CURLOPT_LOW_SPEED_TIME, (long)options->timeout_seconds);
    set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(handle, CURLOPT_WRITEFUNCTION, take_reply);
    set(handle, CURLOPT_WRITEDATA, &transfer);
    if (options->token && http_is_own_origin(client, url)) {
        set(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        set(handle, CURLOPT_XOAUTH2_BEARER, options->token);
    }
    if (request->method == HTTP_HEAD) {
        set(handle, CURLOPT_NOBODY, 1L);
    } else if (request->method == HTTP_PEEK) {
        set(handle, CURLOPT_RANGE, "0-3");
    } else if (request->method == HTTP_MKCOL) {
        set(handle, CURLOPT_CUSTOMREQUEST, "MKCOL");
    } else {
        set(handle, CURLOPT_UPLOAD, 1L);
        set(handle, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body.left);
        set(handle, CURLOPT_READFUNCTION, supply_body);
        set(handle, CURLOPT_READDATA, &transfer);
        set(handle, CURLOPT_SEEKFUNCTION, rewind_body);
        set(handle, CURLOPT_SEEKDATA, &transfer);
    }
    const CURLcode code = client->calls.curl_easy_perform(handle);
    return has_seen_enough(&transfer) ? CURLE_OK : code;
}

/* We follow redirects ourselves, so that where the token goes does not hang on libcurl's age. */
static CURLcode follow(struct http_client *client, const struct http_request *request,
                       struct http_answer *answer)
{
    __typeof__(curl_easy_getinfo) *get = client->calls.curl_easy_getinfo;
    AUTO_FREE char *url = xstrdup(request->url);
    for (int hops = 0; hops <= MOST_REDIRECTS; hops++) {
        if (!url_is_http(url))
            return CURLE_UNSUPPORTED_PROTOCOL;
        *answer = (struct http_answer){.was_redirected = hops > 0};
        const CURLcode code = perform(client, request, url, answer);
        if (code != CURLE_OK)
            return code;
        const char *next = NULL, *type = NULL;
        curl_off_t length = -1;
        get(client->handle, CURLINFO_RESPONSE_CODE, &answer->status);
        get(client->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
        get(client->handle, CURLINFO_REDIRECT_URL, &next);
        get(client->handle, CURLINFO_CONTENT_TYPE, &type);
        answer->length = length;
        answer->is_web_page = type && strcasestr(type, "html");
        if (!next)
            return CURLE_OK;
        free(url);
        url = xstrdup(next);
    }
    return CURLE_TOO_MANY_REDIRECTS;
}

static bool may_pass(CURLcode code, long status, unsigned attempts)
{
    switch (code) {
    case CURLE_OK:
        return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
    case CURLE_OPERATION_TIMEDOUT:
        return attempts < MOST_TIMED_OUT_ATTEMPTS;
    case CURLE_COULDNT_CONNECT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2_STREAM:
        return true;
    default:
        return false;
    }
}

static void pause_before_retry(const struct http_client *client, unsigned attempts)
{
    curl_off_t asked_seconds = 0;
    client->calls.curl_easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &asked_seconds);
    asked_seconds = MIN_OF(MAX_OF(asked_seconds, 0), LONGEST_PAUSE_SECONDS);
    const long millis =
        MAX_OF((long)asked_seconds * 1000, (long)FIRST_PAUSE_MILLIS << (attempts - 1));
    observer_tell(client->options.observer, NOTICE_DETAIL, "trying again in %ld ms", millis);
    nanosleep(&(struct timespec){millis / 1000, millis % 1000 * (long)NANOS_PER_MILLI}, NULL);
}

struct error *http_send(struct http_client *client, const struct http_request *request,
                        struct http_answer *answer)
{
    for (unsigned attempts = 1;; attempts++) {
        *answer = (struct http_answer){0};
        const CURLcode code = follow(client, request, answer);
        if (attempts < MOST_ATTEMPTS && may_pass(code, answer->status, attempts))
            pause_before_retry(client, attempts);
        else if (code == CURLE_OK)
            return NULL;
        else
            return error_new(ERROR_SYSTEM, "%s", client->calls.curl_easy_strerror(code));
    }
}

#include <ctype.h>
#include <strings.h>
#include <time.h>

#include "lib/base/clock.h"
#include "lib/net/http_private.h"
#include "lib/net/secrets.h"
#include "lib/net/url.h"

#define MOST_ATTEMPTS 5
#define MOST_TIMED_OUT_ATTEMPTS 2
#define FIRST_PAUSE_MILLIS 250
#define LONGEST_PAUSE_SECONDS 60
#define MOST_REDIRECTS 5
/* An older one signs the hash of an empty body, whatever x-amz-content-sha256 says. */
#define OLDEST_CURL_FOR_S3 CURL_VERSION_BITS(7, 87, 0)

/* A line break would start another header. The message shows neither part: either may be secret. */
static struct error *check_header(const char *header)
{
    const size_t name_length = strcspn(header, ": \t\"(),/;<=>?@[\\]{}");
    bool is_valid = name_length && header[name_length] == ':';
    for (const char *c = header; *c; c++)
        is_valid &= *c == '\t' || !iscntrl((unsigned char)*c);
    return is_valid ? NULL
                    : error_new(ERROR_USAGE, "a header has a bad name or a control character");
}

static void note_secrets(struct http_client *client)
{
    const struct http_options *options = &client->options;
    secrets_add_from_url(&client->secrets, options->origin);
    secrets_add(&client->secrets, options->token);
    if (options->aws) {
        secrets_add(&client->secrets, options->aws->id);
        secrets_add(&client->secrets, options->aws->secret);
        secrets_add(&client->secrets, options->aws->session_token);
    }
    for (const char *const *header = options->secret_headers; header && *header; header++)
        secrets_add(&client->secrets, http_header_value(*header));
}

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
        LIBRARY_FUNCTION(struct curl_calls, curl_slist_append),
        LIBRARY_FUNCTION(struct curl_calls, curl_slist_free_all),
        LIBRARY_FUNCTION(struct curl_calls, curl_version_info),
        LIBRARY_FUNCTION(struct curl_calls, curl_mime_init),
        LIBRARY_FUNCTION(struct curl_calls, curl_mime_addpart),
        LIBRARY_FUNCTION(struct curl_calls, curl_mime_name),
        LIBRARY_FUNCTION(struct curl_calls, curl_mime_filename),
        LIBRARY_FUNCTION(struct curl_calls, curl_mime_type),
        LIBRARY_FUNCTION(struct curl_calls, curl_mime_data),
        LIBRARY_FUNCTION(struct curl_calls, curl_mime_data_cb),
        LIBRARY_FUNCTION(struct curl_calls, curl_mime_free),
    };
    static const char *const names[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib",
                                        NULL};
    const struct shared_library library = {names, "libcurl4", functions, COUNT_OF(functions)};
    for (const char *const *header = options->secret_headers; header && *header; header++)
        TRY(check_header(*header));
    AUTO_FREE struct http_client *created = NEW(struct http_client);
    created->options = *options;
    TRY(library_load(&library, &created->calls));
    if (options->aws &&
        created->calls.curl_version_info(CURLVERSION_FIRST)->version_num < OLDEST_CURL_FOR_S3)
        return error_new(ERROR_SYSTEM, "signing for S3 needs libcurl 7.87 or later");
    created->handle = created->calls.curl_easy_init();
    if (!created->handle)
        return error_new(ERROR_SYSTEM, "libcurl did not start");
    note_secrets(created);
    *client = TAKE(created);
    return NULL;
}

void http_client_destroy(struct http_client *client)
{
    if (!client)
        return;
    client->calls.curl_easy_cleanup(client->handle);
    text_list_deinit(&client->secrets);
    vec_free(&client->body);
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

/* Other redirects turn a POST into a GET, as on the way to a sign-in, so they store nothing. */
static bool may_follow(const struct http_request *request, long status)
{
    return request->method != HTTP_POST || status == 307 || status == 308;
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
        client->body.count = 0;
        client->may_retry_at_once = false;
        const CURLcode code = http_perform(client, request, url, answer);
        if (code != CURLE_OK)
            return code;
        const char *next = NULL, *type = NULL;
        curl_off_t length = -1;
        get(client->handle, CURLINFO_RESPONSE_CODE, &answer->status);
        get(client->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
        get(client->handle, CURLINFO_REDIRECT_URL, &next);
        get(client->handle, CURLINFO_CONTENT_TYPE, &type);
        answer->length = length;
        answer->content_type = type ? type : "";
        answer->is_web_page = type && strcasestr(type, "html");
        answer->body = cursor_over(client->body.items, client->body.count, false);
        if (client->body.count)
            memcpy(answer->start, client->body.items,
                   MIN_OF(client->body.count, sizeof answer->start));
        answer->redirect = next;
        if (!next || !may_follow(request, answer->status))
            return CURLE_OK;
        free(url);
        url = http_is_own_origin(client, next) ? xstrdup(next)
                                               : url_without_query_of(next, client->options.origin);
    }
    return CURLE_TOO_MANY_REDIRECTS;
}

static bool is_usually_retried(long status)
{
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

static curl_off_t seconds_asked_for(const struct http_client *client)
{
    curl_off_t seconds = 0;
    client->calls.curl_easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &seconds);
    return MAX_OF(seconds, 0);
}

static bool may_pass(const struct http_client *client, CURLcode code, long status,
                     unsigned attempts)
{
    bool (*is_retried)(long) =
        client->options.is_retried ? client->options.is_retried : is_usually_retried;
    if (seconds_asked_for(client) > LONGEST_PAUSE_SECONDS)
        return false;
    switch (code) {
    case CURLE_OK:
        return is_retried(status);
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
    const long asked = (long)seconds_asked_for(client) * 1000;
    const long millis =
        asked || client->may_retry_at_once ? asked : (long)FIRST_PAUSE_MILLIS << (attempts - 1);
    observer_tell(client->options.observer, NOTICE_DETAIL, "trying again in %ld ms", millis);
    nanosleep(&(struct timespec){millis / 1000, millis % 1000 * (long)NANOS_PER_MILLI}, NULL);
}

struct error *http_send(struct http_client *client, const struct http_request *request,
                        struct http_answer *answer)
{
    for (unsigned attempts = 1;; attempts++) {
        *answer = (struct http_answer){0};
        const CURLcode code = follow(client, request, answer);
        if (attempts < MOST_ATTEMPTS && may_pass(client, code, answer->status, attempts))
            pause_before_retry(client, attempts);
        else if (code == CURLE_OK)
            return NULL;
        else
            return error_new(ERROR_SYSTEM, "%s", client->calls.curl_easy_strerror(code));
    }
}

#include <strings.h>

#include "lib/base/clock.h"
#include "lib/net/http_private.h"

/* A server may ignore the range, and send all of a large file. */
#define MOST_PEEKED_BYTES 65536

struct transfer {
    struct http_client *client;
    const struct http_request *request;
    struct http_answer *answer;
    size_t sent;
    curl_off_t moved;  /* Bytes, in both directions. */
    uint64_t moved_at; /* When that last changed. */
};

static size_t supply_body(char *buffer, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    const struct cursor body = transfer->request->body;
    const size_t taken = MIN_OF(size * count, body.left - transfer->sent);
    if (taken)
        memcpy(buffer, body.next + transfer->sent, taken);
    transfer->sent += taken;
    if (transfer->request->activity)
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

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    byte_buffer *body = &transfer->client->body;
    const size_t most =
        transfer->request->method == HTTP_PEEK ? MOST_PEEKED_BYTES : HTTP_MOST_BODY_BYTES;
    const size_t taken = MIN_OF(size * count, most - body->count);
    buffer_append(body, bytes, taken);
    transfer->answer->is_cut = taken < size * count;
    return taken;
}

/* libcurl reports a Retry-After of 0 just as it does a missing one. */
static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    static const char at_once[] = "Retry-After: 0\r\n";
    struct transfer *transfer = context;
    if (size * count == strlen(at_once) && strncasecmp(bytes, at_once, size * count) == 0)
        transfer->client->may_retry_at_once = true;
    return size * count;
}

/* libcurl's own limit is on an average speed, which notices silence some five seconds late. */
static int has_stalled(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)to_send;
    struct transfer *transfer = context;
    const uint64_t now = clock_nanos(CLOCK_MONOTONIC);
    if (!transfer->moved_at || received + sent != transfer->moved) {
        transfer->moved = received + sent;
        transfer->moved_at = now;
    }
    return now - transfer->moved_at >= transfer->client->options.timeout_seconds * NANOS_PER_SECOND;
}

static void set_method(struct transfer *transfer)
{
    CURL *handle = transfer->client->handle;
    __typeof__(curl_easy_setopt) *set = transfer->client->calls.curl_easy_setopt;
    const curl_off_t size = (curl_off_t)transfer->request->body.left;
    switch (transfer->request->method) {
    case HTTP_HEAD:
        set(handle, CURLOPT_NOBODY, 1L);
        break;
    case HTTP_PEEK:
        set(handle, CURLOPT_RANGE, "0-3");
        break;
    case HTTP_MKCOL:
        set(handle, CURLOPT_CUSTOMREQUEST, "MKCOL");
        break;
    case HTTP_PUT:
        set(handle, CURLOPT_UPLOAD, 1L);
        set(handle, CURLOPT_INFILESIZE_LARGE, size);
        break;
    case HTTP_POST:
        set(handle, CURLOPT_POST, 1L);
        set(handle, CURLOPT_POSTFIELDSIZE_LARGE, size);
        break;
    }
}

static void set_callbacks(struct transfer *transfer)
{
    CURL *handle = transfer->client->handle;
    __typeof__(curl_easy_setopt) *set = transfer->client->calls.curl_easy_setopt;
    set(handle, CURLOPT_READFUNCTION, supply_body);
    set(handle, CURLOPT_READDATA, transfer);
    set(handle, CURLOPT_SEEKFUNCTION, rewind_body);
    set(handle, CURLOPT_SEEKDATA, transfer);
    set(handle, CURLOPT_HEADERFUNCTION, take_header);
    set(handle, CURLOPT_HEADERDATA, transfer);
    set(handle, CURLOPT_WRITEFUNCTION, take_body);
    set(handle, CURLOPT_WRITEDATA, transfer);
    set(handle, CURLOPT_XFERINFOFUNCTION, has_stalled);
    set(handle, CURLOPT_XFERINFODATA, transfer);
    set(handle, CURLOPT_NOPROGRESS, (long)!transfer->client->options.timeout_seconds);
}

/* To libcurl, "Name:" means to leave a header out, and "Name;" to send it empty. */
static struct curl_slist *with_headers(const struct curl_calls *calls, struct curl_slist *list,
                                       const char *const *headers)
{
    for (; headers && *headers; headers++) {
        AUTO_FREE char *empty = xasprintf("%.*s;", (int)strcspn(*headers, ":"), *headers);
        struct curl_slist *longer =
            calls->curl_slist_append(list, *http_header_value(*headers) ? *headers : empty);
        list = longer ? longer : list;
    }
    return list;
}

CURLcode http_perform(struct http_client *client, const struct http_request *request,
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
    set_callbacks(&transfer);
    set_method(&transfer);
    const bool is_trusted = http_is_own_origin(client, url);
    if (is_trusted && options->token) {
        set(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        set(handle, CURLOPT_XOAUTH2_BEARER, options->token);
    }
    struct curl_slist *headers = with_headers(&client->calls, NULL, request->headers);
    if (is_trusted)
        headers = with_headers(&client->calls, headers, options->secret_headers);
    set(handle, CURLOPT_HTTPHEADER, headers);
    const CURLcode code = client->calls.curl_easy_perform(handle);
    client->calls.curl_slist_free_all(headers);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return CURLE_OPERATION_TIMEDOUT;
    return answer->is_cut ? CURLE_OK : code;
}

#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/sha256.h"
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
    struct curl_slist *headers;
    curl_mime *form;
};

static void transfer_deinit(struct transfer *transfer)
{
    const struct curl_calls *calls = &transfer->client->calls;
    calls->curl_slist_free_all(transfer->headers);
    /* A form that the handle still has would be touched when the handle is next reset. */
    if (transfer->form)
        calls->curl_easy_setopt(transfer->client->handle, CURLOPT_MIMEPOST, (curl_mime *)NULL);
    calls->curl_mime_free(transfer->form);
}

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

static curl_mimepart *add_part(struct transfer *transfer, const char *name, const char *type)
{
    const struct curl_calls *calls = &transfer->client->calls;
    curl_mimepart *part = calls->curl_mime_addpart(transfer->form);
    if (!part || calls->curl_mime_name(part, name) || calls->curl_mime_filename(part, name) ||
        calls->curl_mime_type(part, type))
        out_of_memory();
    return part;
}

static void set_form(struct transfer *transfer)
{
    const struct curl_calls *calls = &transfer->client->calls;
    const struct http_form *form = transfer->request->form;
    transfer->form = calls->curl_mime_init(transfer->client->handle);
    curl_mimepart *json = add_part(transfer, form->json_name, "application/json");
    curl_mimepart *body = add_part(transfer, form->body_name, "application/octet-stream");
    if (calls->curl_mime_data(json, form->json, CURL_ZERO_TERMINATED) ||
        calls->curl_mime_data_cb(body, (curl_off_t)transfer->request->body.left, supply_body,
                                 rewind_body, NULL, transfer))
        out_of_memory();
    calls->curl_easy_setopt(transfer->client->handle, CURLOPT_MIMEPOST, transfer->form);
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
        if (transfer->request->form) {
            set_form(transfer);
            break;
        }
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
static void add_headers(struct transfer *transfer, const char *const *headers)
{
    for (; headers && *headers; headers++) {
        AUTO_FREE char *empty = xasprintf("%.*s;", (int)strcspn(*headers, ":"), *headers);
        transfer->headers = transfer->client->calls.curl_slist_append(
            transfer->headers, *http_header_value(*headers) ? *headers : empty);
        if (!transfer->headers)
            out_of_memory();
    }
}

/* libcurl does not hash a body that it streams, and S3 checks what arrives against our hash. */
static void set_signature(struct transfer *transfer, const struct http_aws_key *key)
{
    CURL *handle = transfer->client->handle;
    __typeof__(curl_easy_setopt) *set = transfer->client->calls.curl_easy_setopt;
    AUTO_FREE char *scope = xasprintf("aws:amz:%s:s3", key->region);
    set(handle, CURLOPT_AWS_SIGV4, scope);
    set(handle, CURLOPT_USERNAME, key->id);
    set(handle, CURLOPT_PASSWORD, key->secret);
    AUTO_FREE char *hash = sha256_hex_of(&transfer->request->body, 1);
    AUTO_FREE char *hash_header = xasprintf("x-amz-content-sha256: %s", hash);
    AUTO_FREE char *token_header =
        key->session_token ? xasprintf("x-amz-security-token: %s", key->session_token) : NULL;
    add_headers(transfer, (const char *[]){hash_header, token_header, NULL});
}

static void set_credentials(struct transfer *transfer)
{
    const struct http_client *client = transfer->client;
    if (client->options.token) {
        client->calls.curl_easy_setopt(client->handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        client->calls.curl_easy_setopt(client->handle, CURLOPT_XOAUTH2_BEARER,
                                       client->options.token);
    }
    if (client->options.aws)
        set_signature(transfer, client->options.aws);
    add_headers(transfer, client->options.secret_headers);
}

CURLcode http_perform(struct http_client *client, const struct http_request *request,
                      const char *url, struct http_answer *answer)
{
    CURL *handle = client->handle;
    __typeof__(curl_easy_setopt) *set = client->calls.curl_easy_setopt;
    SCOPED(transfer_deinit) struct transfer transfer = {client, request, answer};
    client->calls.curl_easy_reset(handle);
    set(handle, CURLOPT_URL, url);
    set(handle, CURLOPT_USERAGENT, "perfport");
    set(handle, CURLOPT_NOSIGNAL, 1L);
    set(handle, CURLOPT_CONNECTTIMEOUT, (long)client->options.timeout_seconds);
    set_callbacks(&transfer);
    set_method(&transfer);
    add_headers(&transfer, request->headers);
    if (http_is_own_origin(client, url))
        set_credentials(&transfer);
    set(handle, CURLOPT_HTTPHEADER, transfer.headers);
    const CURLcode code = client->calls.curl_easy_perform(handle);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return CURLE_OPERATION_TIMEDOUT;
    return answer->is_cut ? CURLE_OK : code;
}

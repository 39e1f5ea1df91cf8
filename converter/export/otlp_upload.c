#include "converter/export/otlp_upload.h"

#include <inttypes.h>
#include <otlp.pb-c.h>
#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>

#include "converter/export/otlp.h"
#include "lib/base/json.h"
#include "lib/base/limits.h"
#include "lib/net/http.h"
#include "lib/net/url.h"

#define PROFILES_PATH "v1development/profiles"
/* What gRPC takes by default, since a collector may pass a request on that way. */
#define REQUEST_BYTES (4 * MIB)
#define BATCH_SAMPLES 32768
#define STATUS_TOO_LARGE 413
/* zlib's way to ask for gzip's framing. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct otlp_upload {
    char *url, *name;
    const struct observer *observer;
    otlp_pairs attributes;
    struct otlp_transport transport;
    struct http_client *client;
    size_t most_bytes; /* In a request, before compression. */
    uint64_t requests, rejected;
    char *objection; /* The server's first reason for rejecting. */
    char *warning;   /* Its last, so that it is not repeated. */
};

struct sample_batch {
    VEC(struct export_sample) samples;
    struct arena stacks;
};

static void sample_batch_deinit(struct sample_batch *batch)
{
    vec_free(&batch->samples);
    arena_deinit(&batch->stacks);
}

/* The protocol allows no others. */
static bool is_retried(long status)
{
    return status == 429 || (status >= 502 && status <= 504);
}

static char *profiles_url(const char *url)
{
    AUTO_FREE char *before_query = xstrndup(url, strcspn(url, "?"));
    const char *path = strchr(strstr(before_query, "://") + strlen("://"), '/');
    return path && (text_ends_with(path, "/profiles") || text_ends_with(path, "/profiles/"))
               ? xstrdup(url)
               : url_join(url, PROFILES_PATH);
}

struct error *otlp_upload_create(const char *url, const struct observer *observer,
                                 struct otlp_upload **upload)
{
    if (!url_is_http(url))
        return error_new(ERROR_USAGE, "--upload takes a URL that starts with http:// or https://");
    TRY(url_check_login(url));
    AUTO(otlp_upload_destroy) struct otlp_upload *made = NEW(struct otlp_upload);
    made->url = profiles_url(url);
    made->name = url_without_secrets(made->url);
    made->observer = observer;
    made->most_bytes = REQUEST_BYTES;
    TRY(otlp_read_attributes(&made->attributes));
    TRY(otlp_read_transport(&made->transport));
    const struct http_options options = {.origin = made->url,
                                         .timeout_seconds = made->transport.timeout_seconds,
                                         .observer = observer,
                                         .secret_headers =
                                             (const char *const *)made->transport.headers.items,
                                         .is_retried = is_retried};
    TRY(error_prefix(http_client_create(&options, &made->client), "cannot upload"));
    *upload = TAKE(made);
    return NULL;
}

void otlp_upload_destroy(struct otlp_upload *upload)
{
    if (upload->client)
        http_client_destroy(upload->client);
    otlp_transport_deinit(&upload->transport);
    otlp_pairs_deinit(&upload->attributes);
    free(upload->url);
    free(upload->name);
    free(upload->objection);
    free(upload->warning);
    free(upload);
}

static byte_buffer gzipped(const byte_buffer *plain)
{
    z_stream stream = {.next_in = plain->items, .avail_in = (uInt)plain->count};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY))
        out_of_memory();
    byte_buffer packed = {0};
    vec_reserve(&packed, deflateBound(&stream, plain->count));
    stream.next_out = packed.items;
    stream.avail_out = (uInt)MIN_OF(packed.capacity, UINT32_MAX);
    deflate(&stream, Z_FINISH);
    packed.count = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

static struct error *post(struct otlp_upload *upload, const byte_buffer *plain,
                          struct http_answer *answer)
{
    const bool compresses = upload->transport.compresses;
    AUTO_VEC byte_buffer packed = compresses ? gzipped(plain) : (byte_buffer){0};
    const byte_buffer *body = compresses ? &packed : plain;
    const char *const headers[] = {"Content-Type: application/x-protobuf",
                                   compresses ? "Content-Encoding: gzip" : NULL, NULL};
    const struct http_request request = {
        HTTP_POST, upload->url, cursor_over(body->items, body->count, false), "uploading", headers};
    return http_send(upload->client, &request, answer);
}

static char *quote(const struct otlp_upload *upload, ProtobufCBinaryData text)
{
    return http_quote(upload->client, text.len ? (const char *)text.data : "", text.len);
}

static struct error *refusal(const struct otlp_upload *upload, const struct http_answer *answer)
{
    struct error *error = NULL;
    Otlp__Status *status = strcasestr(answer->content_type, "protobuf")
                               ? otlp__status__unpack(NULL, answer->body.left, answer->body.next)
                               : NULL;
    if (status && status->message.len) {
        AUTO_FREE char *words = quote(upload, status->message);
        error = error_new(ERROR_SYSTEM, "the server answered with HTTP status %ld: %s",
                          answer->status, words);
    }
    if (status)
        otlp__status__free_unpacked(status, NULL);
    error = error ? error : http_refusal(upload->client, answer);
    if (answer->status == 401 || answer->status == 403)
        return error_hint(error, "credentials go in OTEL_EXPORTER_OTLP_HEADERS");
    if (answer->status == 404)
        return error_hint(error, "a collector takes profiles only if it has a pipeline for them");
    return error;
}

/* A partial success is never tried again. With nothing rejected, it is a warning. */
static void note_partial_success(struct otlp_upload *upload, const Otlp__PartialSuccess *partial)
{
    AUTO_FREE char *words = quote(upload, partial->error_message);
    if (partial->rejected_profiles > 0) {
        upload->rejected += MIN_OF((uint64_t)partial->rejected_profiles, UINT32_MAX);
        upload->objection = upload->objection ? upload->objection : TAKE(words);
    } else if (*words && !(upload->warning && text_equals(words, upload->warning))) {
        observer_tell(upload->observer, NOTICE_WARNING, "%s says: %s", upload->name, words);
        free(upload->warning);
        upload->warning = TAKE(words);
    }
}

/* Some servers answer protobuf in JSON. Only the forms that have nothing to say are a success. */
static bool is_success_in_json(struct cursor body)
{
    AUTO(json_decref) json_t *root = json_loadb((const char *)body.next, body.left, 0, NULL);
    return root &&
           (json_unpack(root, "{!}") == 0 || json_unpack(root, "{s{!}!}", "partialSuccess") == 0);
}

/* Text can happen to be valid protobuf, with fields that the protocol does not have. */
static bool read_response(struct otlp_upload *upload, const struct http_answer *answer)
{
    Otlp__Response *response = otlp__response__unpack(NULL, answer->body.left, answer->body.next);
    if (!response)
        return false;
    const bool is_otlp =
        !response->base.n_unknown_fields || strcasestr(answer->content_type, "protobuf");
    if (is_otlp && response->partial_success)
        note_partial_success(upload, response->partial_success);
    otlp__response__free_unpacked(response, NULL);
    return is_otlp;
}

static struct error *read_answer(struct otlp_upload *upload, const struct http_answer *answer)
{
    if (!http_is_success(answer))
        return refusal(upload, answer);
    if (answer->is_web_page && answer->body.left)
        return error_hint(error_new(ERROR_SYSTEM, "the server answered with a web page"),
                          "it may be a login page; give the collector's OTLP/HTTP address");
    if (answer->is_cut)
        return error_new(ERROR_SYSTEM, "the server's answer is too long to be OTLP's");
    if (!read_response(upload, answer) && !is_success_in_json(answer->body))
        return error_prefix(http_refusal(upload->client, answer), "the answer is not OTLP's");
    upload->requests++;
    return NULL;
}

/* Several samples may be too large, by our limit or by the server's. Then none was taken. */
static struct error *try_to_send(struct otlp_upload *upload, const struct export_source *source,
                                 const struct export_sample *samples, size_t count,
                                 bool *is_too_large)
{
    AUTO(otlp_request_destroy)
    struct otlp_request *request = otlp_request_create(source, &upload->attributes);
    for (size_t i = 0; i < count; i++)
        otlp_request_add(request, &samples[i]);
    AUTO_VEC byte_buffer body = {0};
    TRY(otlp_request_encode(request, &body));
    *is_too_large = count > 1 && body.count > upload->most_bytes;
    if (*is_too_large)
        return NULL;
    struct http_answer answer;
    TRY(post(upload, &body, &answer));
    *is_too_large = count > 1 && answer.status == STATUS_TOO_LARGE;
    if (!*is_too_large)
        return read_answer(upload, &answer);
    upload->most_bytes = body.count - 1;
    return NULL;
}

static struct error *send_batch(struct otlp_upload *upload, const struct export_source *source,
                                const struct sample_batch *batch)
{
    for (size_t sent = 0, step = batch->samples.count; sent < batch->samples.count;) {
        const size_t count = MIN_OF(step, batch->samples.count - sent);
        bool is_too_large = false;
        TRY(try_to_send(upload, source, batch->samples.items + sent, count, &is_too_large));
        if (is_too_large)
            step = (count + 1) / 2;
        else
            sent += count;
    }
    return NULL;
}

static struct error *send_all(struct otlp_upload *upload, struct export_source *source)
{
    for (;;) {
        SCOPED(sample_batch_deinit) struct sample_batch batch = {0};
        for (struct export_sample sample;
             batch.samples.count < BATCH_SAMPLES && export_next(source, &sample);) {
            if (sample.depth)
                sample.stack =
                    arena_copy(&batch.stacks, sample.stack, sample.depth * sizeof *sample.stack);
            vec_push(&batch.samples, sample);
        }
        TRY(export_check(source));
        if (!batch.samples.count)
            return NULL;
        TRY(send_batch(upload, source, &batch));
    }
}

struct error *otlp_upload_send(struct otlp_upload *upload, struct export_source *source)
{
    struct error *error = send_all(upload, source);
    if (error && upload->requests)
        error = error_prefix(error, "after %" PRIu64 " accepted request%s", upload->requests,
                             text_plural(upload->requests));
    if (!error && upload->rejected)
        error = error_new(ERROR_SYSTEM, "the server rejected %" PRIu64 " profile%s%s%s",
                          upload->rejected, text_plural(upload->rejected),
                          *upload->objection ? ": " : "", upload->objection);
    return error_prefix(error, "cannot upload to %s", upload->name);
}

const char *otlp_upload_name(const struct otlp_upload *upload)
{
    return upload->name;
}

uint64_t otlp_upload_requests(const struct otlp_upload *upload)
{
    return upload->requests;
}

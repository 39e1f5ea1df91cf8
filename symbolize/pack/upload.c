#include "lib/base/pool.h"
#include "lib/net/fetcher.h"
#include "lib/net/url.h"
#include "symbolize/pack/destination.h"

#define HTTP_CREATED 201

struct upload {
    struct pack_destination destination;
    struct upload_options options;
    struct http_client *client;
    struct string_pool offered;
    bool makes_directories; /* Plain WebDAV does not make them for a PUT. */
    bool cannot_ask;        /* Only in a dry run, which goes on without the server. */
};

/*
 * Azure stores nothing without a blob type, and takes neither a token nor a large file without a
 * version. Nothing in a URL tells it from the other servers, which ignore both.
 */
#define AZURE_VERSION_HEADER "x-ms-version: 2019-12-12"
static const char *const azure_headers[] = {AZURE_VERSION_HEADER, NULL};
static const char *const azure_put_headers[] = {AZURE_VERSION_HEADER, "x-ms-blob-type: BlockBlob",
                                                NULL};

static bool is_s3(const struct upload *upload)
{
    return upload->options.target->kind == UPLOAD_TO_S3;
}

static struct error *send_request(struct upload *upload, struct http_request request,
                                  struct http_answer *answer)
{
    if (!is_s3(upload))
        request.headers = request.method == HTTP_PUT ? azure_put_headers : azure_headers;
    return http_send(upload->client, &request, answer);
}

static const char *advice_for(const struct upload *upload, long status)
{
    if (status == 413)
        return "raise the server's limit on the size of a request";
    if (is_s3(upload) && (status == 301 || status == 400))
        return "check that AWS_REGION is the bucket's, and that the keys have not expired";
    if (status != 401 && status != 403)
        return status == 405 ? "the server must allow PUT" : NULL;
    if (is_s3(upload))
        return "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may write there";
    return strchr(upload->options.target->url, '?')
               ? "check the signature in the URL, or set " UPLOAD_TOKEN_VARIABLE
               : "set " UPLOAD_TOKEN_VARIABLE " to a token that may write there";
}

static struct error *refusal(const struct upload *upload, const struct http_answer *answer)
{
    struct error *error = http_refusal(upload->client, answer);
    const char *advice = advice_for(upload, answer->status);
    return advice ? error_hint(error, "%s", advice) : error;
}

/* The answer to a HEAD has no words, so a GET fetches them, unless the server is overloaded. */
static struct error *refusal_of_head(struct upload *upload, const char *url,
                                     const struct http_answer *head)
{
    struct error *wordless = refusal(upload, head);
    const long status = head->status;
    if (status == 408 || status == 429 || status >= 500)
        return wordless;
    struct http_answer answer;
    AUTO(error_destroy)
    struct error *failure = send_request(upload, (struct http_request){HTTP_PEEK, url}, &answer);
    if (failure || answer.status != status)
        return wordless;
    error_destroy(wordless);
    return refusal(upload, &answer);
}

static struct error *not_a_file(const char *what)
{
    return error_hint(error_new(ERROR_SYSTEM, "%s", what),
                      "check the URL; if the server wants a sign-in, set " UPLOAD_TOKEN_VARIABLE
                      " to a token that may write there");
}

static bool is_elf_file(const struct http_answer *answer)
{
    return http_is_success(answer) && memcmp(answer->start, ELFMAG, SELFMAG) == 0;
}

/* A sign-in page is a success too. A file of another size may be another copy of the build. */
static struct error *ask(struct upload *upload, const char *url, size_t size, bool *is_present)
{
    struct http_answer answer;
    TRY(send_request(upload, (struct http_request){HTTP_HEAD, url}, &answer));
    /* An object store that may not be listed says 403 for a missing file, and some take no HEAD. */
    const long status = answer.status;
    if (status == 404 || status == 410 || status == 403 || status == 405 || status == 501)
        return NULL;
    if (!http_is_success(&answer))
        return refusal_of_head(upload, url, &answer);
    *is_present = answer.length == (int64_t)size && !answer.is_web_page;
    if (*is_present || (answer.length == 0 && !answer.is_web_page))
        return NULL;
    TRY(send_request(upload, (struct http_request){HTTP_PEEK, url}, &answer));
    *is_present = is_elf_file(&answer);
    return !*is_present && answer.was_redirected && answer.is_web_page
               ? not_a_file("the server redirects to a web page")
               : NULL;
}

/* Only "Created" says that a file was stored. Any page answers "OK", to any method. */
static struct error *confirm(struct upload *upload, const char *url, const struct http_answer *put)
{
    if (put->status == HTTP_CREATED)
        return NULL;
    struct http_answer answer;
    TRY(send_request(upload, (struct http_request){HTTP_PEEK, url}, &answer));
    /* A token may be for writing alone. An object store's answer to a PUT is empty. */
    const bool cannot_read = answer.status == 401 || answer.status == 403 || answer.status == 405;
    const bool is_plain = !put->was_redirected && !put->is_web_page && put->length <= 0;
    return is_elf_file(&answer) || (cannot_read && is_plain)
               ? NULL
               : not_a_file("the server accepted the file, but does not have it");
}

/* The standard answer is 409. */
static bool lacks_directory(const struct http_answer *answer)
{
    return answer->status == 409 || answer->status == 404;
}

/* Climbs only as far as it must, since the user may have no rights above that. */
static struct error *make_parent(struct upload *upload, const char *url, bool *is_made)
{
    AUTO_FREE char *parent = url_parent(url);
    *is_made = false;
    if (!parent)
        return NULL;
    const struct http_request request = {HTTP_MKCOL, parent};
    struct http_answer answer;
    TRY(send_request(upload, request, &answer));
    if (lacks_directory(&answer)) {
        TRY(make_parent(upload, parent, is_made));
        if (*is_made)
            TRY(send_request(upload, request, &answer));
    }
    /* 405 says that it exists, perhaps because another job has just made it. */
    *is_made = http_is_success(&answer) || answer.status == 405;
    return NULL;
}

static struct error *send_file(struct upload *upload, const struct build_file *item,
                               const char *url)
{
    AUTO_FREE char *activity = xasprintf("uploading %s", item->name);
    const struct http_request request = {HTTP_PUT, url, elf_file_bytes(item->file), activity};
    bool ignored; /* The PUT tells whether it worked. */
    if (upload->makes_directories)
        TRY(make_parent(upload, url, &ignored));
    struct http_answer answer;
    TRY(send_request(upload, request, &answer));
    elf_file_release_pages(item->file);
    /* nginx answers 500 for a missing directory. */
    if (!upload->makes_directories && !is_s3(upload) &&
        (lacks_directory(&answer) || answer.status == 500)) {
        upload->makes_directories = true;
        return send_file(upload, item, url);
    }
    return http_is_success(&answer) ? confirm(upload, url, &answer) : refusal(upload, &answer);
}

static struct error *offer_at(struct upload *upload, const struct build_file *item, const char *url,
                              const char *shown_url)
{
    struct pack_tally *tally = &upload->destination.tally;
    bool is_present = false;
    const size_t size = elf_file_bytes(item->file).left;
    struct error *error = upload->cannot_ask ? NULL : ask(upload, url, size, &is_present);
    if (error && !upload->options.dry_run)
        return error;
    if (error) {
        upload->cannot_ask = true;
        observer_tell(upload->options.observer, NOTICE_WARNING,
                      "cannot ask the server what it has, so every file is listed: %s",
                      error->message);
        error_destroy(error);
    }
    if (is_present) {
        tally->present++;
        return NULL;
    }
    if (upload->options.dry_run) {
        AUTO_FREE char *source = text_printable(elf_file_name(item->file));
        output_printf(upload->options.dry_run, "%s\t%s\n", shown_url, source);
    } else {
        TRY(send_file(upload, item, url));
    }
    tally->added++;
    tally->bytes += size;
    return NULL;
}

static struct error *offer_under_key(struct upload *upload, const struct build_file *item,
                                     const char *kind)
{
    AUTO_FREE char *path = xasprintf("buildid/%s/%s", item->key, kind);
    const size_t count = pool_count(&upload->offered);
    if (pool_intern(&upload->offered, path) != count)
        return NULL;
    AUTO_FREE char *url = url_join(upload->options.target->url, path);
    AUTO_FREE char *shown_url = url_without_secrets(url);
    return error_prefix(offer_at(upload, item, url, shown_url), "cannot upload %s to %s",
                        item->name, shown_url);
}

/* perf cuts a long build ID, so its recordings can ask only for what is left. */
static struct error *offer(struct upload *upload, const struct build_file *item, const char *kind)
{
    TRY(offer_under_key(upload, item, kind));
    const char *id = elf_file_build_id(item->file);
    if (!id || strlen(id) <= PERF_ID_DIGITS || item->role == ROLE_SUPPLEMENT)
        return NULL;
    AUTO_FREE char *cut_id = xstrndup(id, PERF_ID_DIGITS);
    return offer_under_key(upload, &(struct build_file){item->file, item->role, cut_id, item->name},
                           kind);
}

/*
 * What a server has is never replaced, so a file must not take the place of a better one to come:
 * only DWARF and separate debug files go as debuginfo, and nothing damaged goes at all.
 */
static struct error *put(struct pack_destination *destination, const struct build_files *build)
{
    struct upload *upload = (struct upload *)destination;
    vec_each (item, &build->files) {
        if (build->source == NAMES_NONE || elf_file_damage(item->file))
            continue;
        const bool is_binary = item->role == ROLE_BINARY;
        if (is_binary)
            TRY(offer(upload, item, SERVED_EXECUTABLE));
        if (is_binary ? elf_file_name_source(item->file) == NAMES_DWARF
                      : item->role != ROLE_SPLIT_DWARF)
            TRY(offer(upload, item, SERVED_DEBUGINFO));
    }
    return NULL;
}

static struct error *finish(struct pack_destination *destination)
{
    const struct upload *upload = (struct upload *)destination;
    return upload->options.dry_run ? output_commit(upload->options.dry_run) : NULL;
}

static void destroy(struct pack_destination *destination)
{
    struct upload *upload = (struct upload *)destination;
    http_client_destroy(upload->client);
    pool_deinit(&upload->offered);
    free(upload);
}

struct error *upload_open(const struct upload_options *options,
                          struct pack_destination **destination)
{
    static const struct pack_destination_calls calls = {put, finish, destroy};
    const struct upload_target *target = options->target;
    const struct http_options http = {target->url, target->token, options->timeout_seconds,
                                      options->observer,
                                      .aws = target->kind == UPLOAD_TO_S3 ? &target->aws : NULL};
    struct http_client *client = NULL;
    TRY(error_prefix(http_client_create(&http, &client), "cannot upload"));
    struct upload *upload = NEW(struct upload);
    *upload = (struct upload){{&calls}, *options, client};
    *destination = &upload->destination;
    return NULL;
}

#include "lib/base/pool.h"
#include "lib/net/fetcher.h"
#include "lib/net/url.h"
#include "symbolize/pack/destination.h"

#define HTTP_CREATED 201

struct upload {
    struct pack_destination destination;
    struct http_options options;
    struct http_client *client;
    struct output *dry_run;
    struct string_pool offered;
    bool makes_directories; /* Plain WebDAV does not make them for a PUT. */
    bool cannot_ask;        /* Only in a dry run, which goes on without the server. */
};

static bool is_success(long status)
{
    return status >= 200 && status < 300;
}

static struct error *refusal(const struct upload *upload, const struct http_answer *answer)
{
    const long status = answer->status;
    struct error *error = http_refusal(upload->client, answer);
    if (status == 401 || status == 403)
        return error_hint(error, "set " UPLOAD_TOKEN_VARIABLE " to a token that may write there");
    if (status == 413)
        return error_hint(error, "raise the server's limit on the size of a request");
    return status == 405 ? error_hint(error, "the server must allow PUT") : error;
}

static struct error *not_a_file(const char *what)
{
    return error_hint(error_new(ERROR_SYSTEM, "%s", what),
                      "check the URL; if the server wants a sign-in, set " UPLOAD_TOKEN_VARIABLE
                      " to a token that may write there");
}

static bool is_elf_file(const struct http_answer *answer)
{
    return is_success(answer->status) && memcmp(answer->start, ELFMAG, SELFMAG) == 0;
}

/* A sign-in page is a success too. A file of another size may be another copy of the build. */
static struct error *ask(struct upload *upload, const char *url, size_t size, bool *is_present)
{
    struct http_answer answer;
    TRY(http_send(upload->client, &(struct http_request){HTTP_HEAD, url}, &answer));
    /* An object store that may not be listed says 403 for a missing file, and some take no HEAD. */
    const long status = answer.status;
    if (status == 404 || status == 410 || status == 403 || status == 405 || status == 501)
        return NULL;
    if (!is_success(status))
        return refusal(upload, &answer);
    *is_present = answer.length == (int64_t)size && !answer.is_web_page;
    if (*is_present || (answer.length == 0 && !answer.is_web_page))
        return NULL;
    TRY(http_send(upload->client, &(struct http_request){HTTP_PEEK, url}, &answer));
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
    TRY(http_send(upload->client, &(struct http_request){HTTP_PEEK, url}, &answer));
    /* A token may be for writing alone. An object store's answer to a PUT is empty. */
    const bool cannot_read = answer.status == 401 || answer.status == 403 || answer.status == 405;
    const bool is_plain = !put->was_redirected && !put->is_web_page && put->length <= 0;
    return is_elf_file(&answer) || (cannot_read && is_plain)
               ? NULL
               : not_a_file("the server accepted the file, but does not have it");
}

static struct error *make_directories(struct upload *upload, const char *key)
{
    AUTO_FREE char *own = xasprintf("buildid/%s/", key);
    const char *const paths[] = {"", "buildid/", own};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        AUTO_FREE char *url = url_join(upload->options.origin, paths[i]);
        struct http_answer ignored; /* The PUT that follows tells whether it worked. */
        TRY(http_send(upload->client, &(struct http_request){HTTP_MKCOL, url}, &ignored));
    }
    return NULL;
}

static struct error *send_file(struct upload *upload, const struct build_file *item,
                               const char *url)
{
    AUTO_FREE char *activity = xasprintf("uploading %s", item->name);
    const struct http_request request = {HTTP_PUT, url, elf_file_bytes(item->file), activity};
    if (upload->makes_directories)
        TRY(make_directories(upload, item->key));
    struct http_answer answer;
    TRY(http_send(upload->client, &request, &answer));
    elf_file_release_pages(item->file);
    /* The standard answer for a missing directory is 409; nginx's is 500. */
    if (!upload->makes_directories &&
        (answer.status == 409 || answer.status == 404 || answer.status == 500)) {
        upload->makes_directories = true;
        return send_file(upload, item, url);
    }
    return is_success(answer.status) ? confirm(upload, url, &answer) : refusal(upload, &answer);
}

static struct error *offer_at(struct upload *upload, const struct build_file *item, const char *url,
                              const char *shown_url)
{
    struct pack_tally *tally = &upload->destination.tally;
    bool is_present = false;
    const size_t size = elf_file_bytes(item->file).left;
    struct error *error = upload->cannot_ask ? NULL : ask(upload, url, size, &is_present);
    if (error && !upload->dry_run)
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
    if (upload->dry_run) {
        AUTO_FREE char *source = text_printable(elf_file_name(item->file));
        output_printf(upload->dry_run, "%s\t%s\n", shown_url, source);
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
    AUTO_FREE char *url = url_join(upload->options.origin, path);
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
    return upload->dry_run ? output_commit(upload->dry_run) : NULL;
}

static void destroy(struct pack_destination *destination)
{
    struct upload *upload = (struct upload *)destination;
    http_client_destroy(upload->client);
    pool_deinit(&upload->offered);
    free(upload);
}

struct error *upload_open(const struct http_options *options, struct output *dry_run,
                          struct pack_destination **destination)
{
    static const struct pack_destination_calls calls = {put, finish, destroy};
    struct http_client *client = NULL;
    TRY(error_prefix(http_client_create(options, &client), "cannot upload"));
    struct upload *upload = NEW(struct upload);
    *upload = (struct upload){{&calls}, *options, client, dry_run};
    *destination = &upload->destination;
    return NULL;
}

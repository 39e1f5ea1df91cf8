#include "lib/base/pool.h"
#include "lib/net/url.h"
#include "symbolize/pack/datadog_build.h"
#include "symbolize/pack/destination.h"

struct datadog {
    struct pack_destination destination;
    struct upload_options options;
    char *key_header, *application_key_header;
    const char *intake_headers[2], *query_headers[3];
    struct http_client *intake;
    struct http_client *query; /* NULL without an application key, or once asking has failed. */
    struct string_pool offered;
};

static struct error *post(struct http_client *client, const struct http_request *request,
                          const char *key_variables, struct http_answer *answer)
{
    TRY(http_send(client, request, answer));
    if (http_is_success(answer) && answer->is_web_page)
        return error_new(ERROR_SYSTEM, "the server answered with a web page, such as a sign-in");
    if (http_is_success(answer))
        return NULL;
    struct error *error = http_refusal(client, answer);
    return answer->status == 401 || answer->status == 403
               ? error_hint(error, "check %s, and that DD_SITE is your organization's site",
                            key_variables)
               : error;
}

static struct error *ask(struct datadog *datadog, const struct datadog_build *build,
                         bool *is_present)
{
    static const char *const headers[] = {"Content-Type: application/json", NULL};
    AUTO_FREE char *query = datadog_build_query(build);
    const struct http_request request = {HTTP_POST, datadog->options.target->datadog.query_url,
                                         cursor_over(query, strlen(query), false),
                                         .headers = headers};
    struct http_answer answer;
    TRY(post(datadog->query, &request, "DD_API_KEY and DD_APP_KEY", &answer));
    return datadog_build_is_listed(build, answer.body, is_present);
}

/* Asking only saves an upload, so a failure to ask does not stop one. */
static bool is_in_store(struct datadog *datadog, const struct datadog_build *build)
{
    bool is_present = false;
    AUTO(error_destroy)
    struct error *error = datadog->query ? ask(datadog, build, &is_present) : NULL;
    if (error) {
        observer_tell(datadog->options.observer, NOTICE_WARNING,
                      "cannot ask Datadog what it has, so no build is skipped: %s%s%s",
                      error->message, error->hint ? "; " : "", error->hint ? error->hint : "");
        http_client_destroy(TAKE(datadog->query));
    }
    return is_present;
}

static struct error *send_build(struct datadog *datadog, const struct datadog_build *build)
{
    AUTO_FREE char *event = datadog_build_event(build, datadog->options.our_version);
    AUTO_FREE char *version = xasprintf("DD-EVP-ORIGIN-VERSION: %s", datadog->options.our_version);
    AUTO_FREE char *activity = xasprintf("uploading %s", build->name);
    const struct http_form form = {"event", event, "elf_symbol_file"};
    const struct http_request request = {
        .method = HTTP_POST,
        .url = datadog->options.target->url,
        .body = elf_file_bytes(build->file),
        .activity = activity,
        .headers = (const char *[]){"DD-EVP-ORIGIN: perfport", version, NULL},
        .form = &form,
    };
    struct http_answer answer;
    struct error *error = post(datadog->intake, &request, "DD_API_KEY", &answer);
    elf_file_release_pages(build->file);
    return error;
}

static struct error *offer(struct datadog *datadog, const struct datadog_build *build)
{
    struct pack_tally *tally = &datadog->destination.tally;
    if (is_in_store(datadog, build)) {
        tally->present++;
        return NULL;
    }
    AUTO_FREE char *shown_url = url_without_secrets(datadog->options.target->url);
    AUTO_FREE char *source = text_printable(elf_file_name(build->file));
    if (datadog->options.dry_run)
        output_printf(datadog->options.dry_run, "%s\t%s\n", shown_url, source);
    else
        TRY(error_prefix(send_build(datadog, build), "cannot upload %s to %s", build->name,
                         shown_url));
    tally->added++;
    tally->bytes += elf_file_bytes(build->file).left;
    return NULL;
}

static struct error *put(struct pack_destination *destination, const struct build_files *files)
{
    struct datadog *datadog = (struct datadog *)destination;
    const size_t count = pool_count(&datadog->offered);
    if (!files->files.count || pool_intern(&datadog->offered, files->files.items[0].key) != count)
        return NULL;
    SCOPED(datadog_build_deinit) struct datadog_build build = {0};
    const char *obstacle = datadog_build_init(&build, files);
    if (!obstacle)
        return offer(datadog, &build);
    observer_tell(datadog->options.observer, NOTICE_INFO, "not sending %s to Datadog: %s",
                  build.name, obstacle);
    return NULL;
}

static struct error *finish(struct pack_destination *destination)
{
    struct output *dry_run = ((struct datadog *)destination)->options.dry_run;
    return dry_run ? output_commit(dry_run) : NULL;
}

static void destroy(struct pack_destination *destination)
{
    struct datadog *datadog = (struct datadog *)destination;
    http_client_destroy(datadog->intake);
    http_client_destroy(datadog->query);
    free(datadog->key_header);
    free(datadog->application_key_header);
    pool_deinit(&datadog->offered);
    free(datadog);
}

static struct error *create_client(const struct upload_options *options, const char *url,
                                   const char *const *headers, struct http_client **client)
{
    const struct http_options http = {url, NULL, options->timeout_seconds, options->observer,
                                      headers};
    return error_prefix(http_client_create(&http, client), "cannot upload");
}

/* The two are different hosts, and the intake has no need of the application key. */
static struct error *create_clients(struct datadog *datadog)
{
    const struct upload_target *target = datadog->options.target;
    datadog->key_header = xasprintf("DD-API-KEY: %s", target->datadog.api_key);
    datadog->intake_headers[0] = datadog->query_headers[0] = datadog->key_header;
    TRY(create_client(&datadog->options, target->url, datadog->intake_headers, &datadog->intake));
    if (!target->datadog.application_key)
        return NULL;
    datadog->query_headers[1] = datadog->application_key_header =
        xasprintf("DD-APPLICATION-KEY: %s", target->datadog.application_key);
    return create_client(&datadog->options, target->datadog.query_url, datadog->query_headers,
                         &datadog->query);
}

struct error *datadog_open(const struct upload_options *options,
                           struct pack_destination **destination)
{
    static const struct pack_destination_calls calls = {put, finish, destroy};
    struct datadog *datadog = NEW(struct datadog);
    *datadog = (struct datadog){{&calls}, *options};
    struct error *error = create_clients(datadog);
    if (error)
        destroy(&datadog->destination);
    else
        *destination = &datadog->destination;
    return error;
}

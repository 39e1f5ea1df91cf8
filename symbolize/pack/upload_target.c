#include "symbolize/pack/upload_target.h"

#include <ctype.h>

#include "lib/base/text.h"
#include "lib/net/url.h"

#define S3_SCHEME "s3://"
#define DEFAULT_AWS_REGION "us-east-1"
#define DEFAULT_DATADOG_SITE "datadoghq.com"
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

/*
 * Sets `*value` unless it is set already or the variable is empty. A key read from a file often
 * ends in a newline.
 */
static struct error *read_variable(const char *name, char **value)
{
    const char *text = *value ? NULL : getenv(name);
    size_t length = text ? strlen(text) : 0;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        if (iscntrl((unsigned char)text[i]))
            return error_new(ERROR_USAGE, "%s has a control character in it", name);
    if (length)
        *value = xstrndup(text, length);
    return NULL;
}

static struct error *read_url_variable(const char *name, char **url)
{
    TRY(read_variable(name, url));
    return *url && (!url_is_http(*url) || strpbrk(*url, "?# "))
               ? error_new(ERROR_USAGE, "%s must be an http:// or https:// URL with no query", name)
               : NULL;
}

static bool is_name(const char *text)
{
    return isalnum((unsigned char)*text) &&
           !text[strspn(text, HOST_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ._")];
}

/* Such a name becomes part of a host's, so a slash in it would send the keys to another host. */
static struct error *read_name_variable(const char *name, const char *example, char **value)
{
    TRY(read_variable(name, value));
    return *value && !is_name(*value)
               ? error_new(ERROR_USAGE, "%s must be a name such as %s", name, example)
               : NULL;
}

static struct error *read_aws_key(struct http_aws_key *key)
{
    TRY(read_variable("AWS_ACCESS_KEY_ID", &key->id));
    TRY(read_variable("AWS_SECRET_ACCESS_KEY", &key->secret));
    TRY(read_variable("AWS_SESSION_TOKEN", &key->session_token));
    TRY(read_name_variable("AWS_REGION", DEFAULT_AWS_REGION, &key->region));
    TRY(read_name_variable("AWS_DEFAULT_REGION", DEFAULT_AWS_REGION, &key->region));
    if (!key->region)
        key->region = xstrdup(DEFAULT_AWS_REGION);
    if (key->id && key->secret)
        return NULL;
    return error_hint(
        error_new(ERROR_USAGE, "--upload s3:// needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        "`aws configure export-credentials --format env` prints them for a profile");
}

/* Amazon's certificates cover a bucket as a host's name only if it is one plain word. */
static char *bucket_url(const char *endpoint, const char *bucket, const char *region)
{
    if (endpoint)
        return url_join(endpoint, bucket);
    const char *domain = text_starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    return bucket[strspn(bucket, HOST_LETTERS)]
               ? xasprintf("https://s3.%s.%s/%s", region, domain, bucket)
               : xasprintf("https://%s.s3.%s.%s", bucket, region, domain);
}

static struct error *read_s3(const char *path, struct upload_target *target)
{
    SCOPED(text_list_deinit) text_list parts = {0};
    text_list_split(&parts, path, '/');
    if (!parts.count || *path == '/' || !is_name(parts.items[0]))
        return error_new(ERROR_USAGE, "--upload needs a bucket's name after " S3_SCHEME);
    /* libcurl would resolve them, and so could leave the bucket. */
    if (text_list_contains(&parts, ".") || text_list_contains(&parts, ".."))
        return error_new(ERROR_USAGE, "an S3 prefix cannot have . or .. as a folder");
    TRY(read_aws_key(&target->aws));
    AUTO_FREE char *endpoint = NULL;
    TRY(read_url_variable("AWS_ENDPOINT_URL_S3", &endpoint));
    TRY(read_url_variable("AWS_ENDPOINT_URL", &endpoint));
    target->url = bucket_url(endpoint, parts.items[0], target->aws.region);
    for (size_t i = 1; i < parts.count; i++) {
        /* libcurl signs the path as it stands, and S3 checks it as encoded in just this way. */
        AUTO_FREE char *folder = url_encode(parts.items[i]);
        AUTO_FREE char *parent = target->url;
        target->url = url_join(parent, folder);
    }
    return NULL;
}

static struct error *read_datadog(struct upload_target *target)
{
    TRY(read_variable("DD_API_KEY", &target->datadog.api_key));
    TRY(read_variable("DD_APP_KEY", &target->datadog.application_key));
    if (!target->datadog.api_key)
        return error_new(ERROR_USAGE, "--upload datadog needs DD_API_KEY");
    AUTO_FREE char *given_site = NULL;
    AUTO_FREE char *intake = NULL;
    TRY(read_name_variable("DD_SITE", DEFAULT_DATADOG_SITE, &given_site));
    TRY(read_url_variable("DATADOG_SOURCEMAP_INTAKE_URL", &intake));
    const char *site = given_site ? given_site : DEFAULT_DATADOG_SITE;
    AUTO_FREE char *api = intake ? url_root(intake) : xasprintf("https://api.%s", site);
    if (!intake)
        intake = xasprintf("https://sourcemap-intake.%s", site);
    target->url = url_join(intake, "api/v2/srcmap");
    target->datadog.query_url = url_join(api, "api/v2/profiles/symbols/query");
    return NULL;
}

struct error *upload_target_read(const char *text, struct upload_target *target)
{
    if (text_equals(text, "datadog")) {
        target->kind = UPLOAD_TO_DATADOG;
        return read_datadog(target);
    }
    if (text_starts_with(text, S3_SCHEME)) {
        target->kind = UPLOAD_TO_S3;
        return read_s3(text + strlen(S3_SCHEME), target);
    }
    if (!url_is_http(text))
        return error_new(ERROR_USAGE, "--upload needs a URL that starts with http:// or https://, "
                                      "s3://BUCKET/PREFIX, or the word datadog");
    TRY(url_check_login(text));
    target->kind = UPLOAD_TO_URL;
    target->url = xstrdup(text);
    return read_variable(UPLOAD_TOKEN_VARIABLE, &target->token);
}

void upload_target_deinit(struct upload_target *target)
{
    free(target->url);
    free(target->token);
    free(target->aws.id);
    free(target->aws.secret);
    free(target->aws.session_token);
    free(target->aws.region);
    free(target->datadog.api_key);
    free(target->datadog.application_key);
    free(target->datadog.query_url);
}

/* The real services' addresses are checked here, where nothing is sent. */
#include "symbolize/pack/upload_target.h"

#include "tests/support/support.h"

static void set_only_keys(void)
{
    static const char *const unset[] = {"AWS_REGION",        "AWS_DEFAULT_REGION",
                                        "AWS_ENDPOINT_URL",  "AWS_ENDPOINT_URL_S3",
                                        "AWS_SESSION_TOKEN", "DD_SITE",
                                        "DD_APP_KEY",        "DATADOG_SOURCEMAP_INTAKE_URL"};
    for (size_t i = 0; i < COUNT_OF(unset); i++)
        unsetenv(unset[i]);
    setenv("AWS_ACCESS_KEY_ID", "id", true);
    setenv("AWS_SECRET_ACCESS_KEY", "t0ken", true);
    setenv("DD_API_KEY", "t0ken", true);
}

TestSuite(upload_target, .init = set_only_keys);

static void assert_url(const char *text, const char *url)
{
    SCOPED(upload_target_deinit) struct upload_target target = {0};
    assert_ok(upload_target_read(text, &target));
    cr_assert_str_eq(target.url, url);
}

static void assert_refused(const char *text)
{
    SCOPED(upload_target_deinit) struct upload_target target = {0};
    AUTO(error_destroy) struct error *error = upload_target_read(text, &target);
    cr_assert(error && error->kind == ERROR_USAGE && !strstr(error->message, "t0ken"), "%s", text);
}

Test(upload_target, a_bucket_is_at_amazon_unless_an_endpoint_is_set)
{
    assert_url("s3://bucket", "https://bucket.s3.us-east-1.amazonaws.com");
    setenv("AWS_DEFAULT_REGION", "cn-north-1", true);
    assert_url("s3://bucket//a b/", "https://bucket.s3.cn-north-1.amazonaws.com.cn/a%20b");
    setenv("AWS_REGION", "eu-west-3", true);
    assert_url("s3://with.dots/a", "https://s3.eu-west-3.amazonaws.com/with.dots/a");
    setenv("AWS_ENDPOINT_URL", "http://any:1/", true);
    assert_url("s3://bucket/a", "http://any:1/bucket/a");
    setenv("AWS_ENDPOINT_URL_S3", "http://own:2", true);
    assert_url("s3://bucket/a", "http://own:2/bucket/a");
}

Test(upload_target, datadog_is_at_its_site)
{
    assert_url("datadog", "https://sourcemap-intake.datadoghq.com/api/v2/srcmap");
    setenv("DD_SITE", "datadoghq.eu\n", true);
    SCOPED(upload_target_deinit) struct upload_target target = {0};
    assert_ok(upload_target_read("datadog", &target));
    cr_assert_str_eq(target.url, "https://sourcemap-intake.datadoghq.eu/api/v2/srcmap");
    cr_assert_str_eq(target.datadog.query_url,
                     "https://api.datadoghq.eu/api/v2/profiles/symbols/query");
}

Test(upload_target, what_could_misdirect_a_key_is_refused)
{
    static const char *const texts[] = {"s3://", "s3:///a", "s3://id:t0ken@bucket", "s3://b/../c",
                                        "ftp://t0ken@host"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_refused(texts[i]);
    static const char *const settings[][3] = {
        {"s3://b", "AWS_REGION", "other/t0ken"},
        {"s3://b", "AWS_ENDPOINT_URL", "host:9000"},
        {"s3://b", "AWS_SESSION_TOKEN", "t0ken\r\nHost: other"},
        {"datadog", "DD_SITE", "https://datadoghq.eu"},
        {"datadog", "DATADOG_SOURCEMAP_INTAKE_URL", "http://host/?t0ken"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        set_only_keys();
        setenv(settings[i][1], settings[i][2], true);
        assert_refused(settings[i][0]);
    }
}

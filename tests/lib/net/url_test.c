#include "lib/net/url.h"

#include "lib/net/http.h"
#include "tests/support/support.h"

Test(url, secrets_are_left_out)
{
    AUTO_FREE char *shown = url_without_secrets("https://me:p@ss@one/a@b?key=1  http://two:80#x");
    cr_assert_str_eq(shown, "https://one/a@b http://two:80");
}

Test(url, a_password_that_is_not_encoded_is_refused_and_left_out)
{
    static const char *const urls[] = {"http://me:pa/ss@one/a", "http://me:/pass@one/a",
                                       "http://me:pa ss@one/a", "http://me:pa#ss@one/a",
                                       "http://me:1a?s/s@one/a"};
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        AUTO_FREE char *shown = url_without_secrets(urls[i]);
        cr_assert_str_eq(shown, "http://one/a");
        AUTO(error_destroy) struct error *error = url_check_login(urls[i]);
        cr_assert(error && error->kind == ERROR_USAGE, "%s", urls[i]);
    }
    assert_ok(url_check_login("http://me:p%2F@one:80/a@b"));
    assert_ok(url_check_login("http://one:80/a@b"));
    assert_ok(url_check_login("http://one?by=a@b"));
    assert_ok(url_check_login("http://[::1]/a@b"));
}

static bool is_same_origin(const char *url, const char *origin)
{
    AUTO(http_client_destroy) struct http_client *client = NULL;
    assert_ok(http_client_create(&(struct http_options){origin}, &client));
    return http_is_own_origin(client, url);
}

Test(url, an_origin_is_scheme_host_and_port)
{
    cr_assert(is_same_origin("https://HOST:1/a", "https://host:1"));
    cr_assert(is_same_origin("https://host:443/a", "https://me:secret@host/"));
    cr_assert_not(is_same_origin("http://host/a", "https://host/a"));
    cr_assert_not(is_same_origin("https://host:2/", "https://host:1/"));
    cr_assert_not(is_same_origin("https://host.other/", "https://host/"));
    cr_assert_not(is_same_origin("https://host@other/", "https://host/"));
    cr_assert_not(is_same_origin("https://host:x/", "https://host:x/"));
    cr_assert_not(url_is_http("file:///tmp"));
}

Test(url, a_path_goes_before_the_query)
{
    AUTO_FREE char *url = url_join("https://host/store//?key=1", "buildid/ab");
    cr_assert_str_eq(url, "https://host/store/buildid/ab?key=1");
}

Test(url, parents_end_at_the_root)
{
    AUTO_FREE char *folder = url_parent("https://host/a/b//?key=x/y");
    cr_assert_str_eq(folder, "https://host/a/?key=x/y");
    AUTO_FREE char *root = url_parent(folder);
    cr_assert_str_eq(root, "https://host/?key=x/y");
    cr_assert_null(url_parent(root));
    cr_assert_null(url_parent("https://host"));
}

Test(url, only_a_repeated_query_is_dropped)
{
    AUTO_FREE char *repeated = url_without_query_of("http://b/x?sig=1&more", "http://a?sig=1");
    cr_assert_str_eq(repeated, "http://b/x");
    AUTO_FREE char *own = url_without_query_of("http://b/x?sig=2", "http://a?sig=1");
    cr_assert_str_eq(own, "http://b/x?sig=2");
}

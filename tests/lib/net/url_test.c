#include "lib/net/url.h"

#include "tests/support/support.h"

Test(url, secrets_are_left_out)
{
    AUTO_FREE char *shown = url_without_secrets("https://me:p@ss@one/a@b?key=1  http://two:80#x");
    cr_assert_str_eq(shown, "https://one/a@b http://two:80");
}

Test(url, an_origin_is_scheme_host_and_port)
{
    cr_assert(url_has_same_origin("https://HOST:1/a", "https://host:1"));
    cr_assert_not(url_has_same_origin("http://host/a", "https://host/a"));
    cr_assert_not(url_has_same_origin("https://host:2/", "https://host:1/"));
    cr_assert_not(url_has_same_origin("https://host.other/", "https://host/"));
    cr_assert_not(url_has_same_origin("https://host@other/", "https://host/"));
    cr_assert_not(url_is_http("file:///tmp"));
}

Test(url, a_path_goes_before_the_query)
{
    AUTO_FREE char *url = url_join("https://host/store//?key=1", "buildid/ab");
    cr_assert_str_eq(url, "https://host/store/buildid/ab?key=1");
}

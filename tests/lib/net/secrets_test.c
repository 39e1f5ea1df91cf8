#include "lib/net/secrets.h"

#include "lib/net/http.h"
#include "tests/support/support.h"

Test(secrets, a_quote_is_one_line_without_them)
{
    SCOPED(text_list_deinit) text_list secrets = {0};
    secrets_add(&secrets, "Bearer t0ken");
    secrets_add_from_url(&secrets, "https://me:p%40ss@host/a?sp=r&sig=ab%2Bcdef");
    const char said[] = " bad\r\n t0ken, p@ss, ab+cdef or ab%2Bcdef\033\n";
    AUTO_FREE char *quote = secrets_quote(&secrets, said, strlen(said));
    cr_assert_str_eq(quote, "bad ***, ***, *** or ***\\x1b");
}

Test(secrets, a_short_one_leaves_other_words_alone_and_a_basic_login_is_decoded)
{
    SCOPED(text_list_deinit) text_list secrets = {0};
    secrets_add(&secrets, "a");
    secrets_add(&secrets, "Basic bWU6dDBrZW4=");
    const char said[] = "tenant a has no password t0ken";
    AUTO_FREE char *quote = secrets_quote(&secrets, said, strlen(said));
    cr_assert_str_eq(quote, "tenant *** has no password ***");
}

Test(secrets, a_long_quote_is_not_cut_inside_one)
{
    SCOPED(text_list_deinit) text_list secrets = {0};
    secrets_add(&secrets, "t0ken");
    AUTO_FREE char *said = xasprintf("%0398dt0ken and more", 1);
    AUTO_FREE char *quote = secrets_quote(&secrets, said, strlen(said));
    cr_assert(text_ends_with(quote, "01***..."));
}

Test(secrets, a_malformed_header_is_refused_and_not_shown)
{
    static const char *const headers[] = {"Key: t0ken\r\nOther: 1", "t0ken", ": t0ken",
                                          "a b: t0ken"};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        const struct http_options options = {"http://127.0.0.1",
                                             .secret_headers = (const char *[]){headers[i], NULL}};
        struct http_client *client = NULL;
        AUTO(error_destroy) struct error *error = http_client_create(&options, &client);
        cr_assert(error && error->kind == ERROR_USAGE && !strstr(error->message, "t0ken"));
    }
}

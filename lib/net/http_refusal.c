#include "lib/net/http_private.h"
#include "lib/net/secrets.h"
#include "lib/net/url.h"

char *http_quote(const struct http_client *client, const char *text, size_t length)
{
    return secrets_quote(&client->secrets, text, length);
}

/* The text that follows a tag, up to the next one. NULL without the tag. The caller frees it. */
static char *quote_element(const struct http_client *client, const char *page, const char *tag)
{
    const char *start = strstr(page, tag);
    const char *end = start ? strstr(start, "</") : NULL;
    if (!end)
        return NULL;
    start += strlen(tag);
    return http_quote(client, start, (size_t)(end - start));
}

/* After their code and message, S3 and Azure go on to repeat the request in several encodings. */
static char *words_of(const struct http_client *client, const struct http_answer *answer)
{
    if (answer->redirect) {
        AUTO_FREE char *place = url_without_secrets(answer->redirect);
        AUTO_FREE char *words = xasprintf("go to %s", place);
        return http_quote(client, words, strlen(words));
    }
    const struct cursor body = answer->body;
    if (!body.left || memchr(body.next, 0, body.left) ||
        strcasestr(answer->content_type, "protobuf"))
        return xstrdup("");
    AUTO_FREE char *page = xstrndup((const char *)body.next, body.left);
    AUTO_FREE char *code = quote_element(client, page, "<Code>");
    AUTO_FREE char *message = quote_element(client, page, "<Message>");
    if (code && message)
        return xasprintf("%s: %s", code, message);
    char *title = answer->is_web_page ? quote_element(client, page, "<title>") : NULL;
    return title ? title : http_quote(client, page, body.left);
}

struct error *http_refusal(const struct http_client *client, const struct http_answer *answer)
{
    AUTO_FREE char *words = words_of(client, answer);
    return error_new(ERROR_SYSTEM, "the server answered with HTTP status %ld%s%s", answer->status,
                     *words ? ": " : "", words);
}

#include "lib/net/url.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/buffer.h"

bool url_is_http(const char *url)
{
    static const char *const schemes[] = {"http://", "https://"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        const size_t length = strlen(schemes[i]);
        if (strncasecmp(url, schemes[i], length) == 0 && strcspn(url + length, "/?#"))
            return true;
    }
    return false;
}

char *url_join(const char *base, const char *path)
{
    const char *query = base + strcspn(base, "?");
    size_t length = (size_t)(query - base);
    while (length && base[length - 1] == '/')
        length--;
    return xasprintf("%.*s/%s%s", (int)length, base, path, query);
}

static size_t root_length(const char *url)
{
    const char *separator = strstr(url, "://");
    const size_t host = separator ? (size_t)(separator - url) + 3 : 0;
    return host + strcspn(url + host, "/?#");
}

char *url_root(const char *url)
{
    return xstrndup(url, root_length(url));
}

char *url_parent(const char *url)
{
    const size_t root = root_length(url), query = strcspn(url, "?");
    size_t length = query;
    while (length > root && url[length - 1] == '/')
        length--;
    if (length <= root)
        return NULL;
    while (length > root && url[length - 1] != '/')
        length--;
    return xasprintf("%.*s%s", (int)length, url, url + query);
}

char *url_encode(const char *text)
{
    byte_buffer encoded = {0};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if ((isascii(*c) && isalnum(*c)) || strchr("-._~", *c))
            buffer_append(&encoded, c, 1);
        else
            buffer_printf(&encoded, "%%%02X", *c);
    }
    return buffer_take_text(&encoded);
}

char *url_without_query_of(const char *url, const char *other)
{
    const char *query = strchr(url, '?'), *others = strchr(other, '?');
    const bool repeats = query && others && others[1] && strstr(query, others + 1);
    return repeats ? xstrndup(url, (size_t)(query - url)) : xstrdup(url);
}

/*
 * Past the user name and password. One that was typed with a bare slash or space leaves what looks
 * like a port that is no number, and then runs to the last @.
 */
static const char *skip_login(const char *start)
{
    const char *at = memrchr(start, '@', strcspn(start, "/ "));
    if (at)
        return at + 1;
    const char *colon = *start == '[' ? NULL : memchr(start, ':', strcspn(start, "/ ?#"));
    const size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (!colon || (digits && strchr("/ ?#", colon[1 + digits])))
        return start;
    const char *next_url = strstr(colon + 1, "://");
    at = memrchr(colon, '@', next_url ? (size_t)(next_url - colon) : strlen(colon));
    return at ? at + 1 : start;
}

struct error *url_check_login(const char *url)
{
    const char *start = strstr(url, "://") + strlen("://");
    const size_t length = strcspn(start, "/ ?#");
    return memchr(start, ':', length) && length < (size_t)(skip_login(start) - start)
               ? error_new(ERROR_USAGE, "the URL's password must be percent-encoded, such as %%2F "
                                        "for a slash")
               : NULL;
}

char *url_without_secrets(const char *text)
{
    byte_buffer shown = {0};
    while (*text) {
        const char *separator = memmem(text, strcspn(text, " "), "://", strlen("://"));
        const char *login = separator ? separator + strlen("://") : text;
        const char *host = skip_login(login), *end = host + strcspn(host, " ");
        buffer_append(&shown, text, (size_t)(login - text));
        buffer_append(&shown, host, strcspn(host, " ?#"));
        text = end + strspn(end, " ");
        if (*text)
            buffer_print(&shown, " ");
    }
    return buffer_take_text(&shown);
}

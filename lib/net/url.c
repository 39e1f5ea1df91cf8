#include "lib/net/url.h"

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

char *url_without_secrets(const char *text)
{
    byte_buffer shown = {0};
    while (*text) {
        const char *end = text + strcspn(text, " ");
        const char *separator = strstr(text, "://");
        const char *host = separator && separator < end ? separator + 3 : text;
        buffer_append(&shown, text, (size_t)(host - text));
        for (const char *c = host; c < end && *c != '/'; c++)
            if (*c == '@')
                host = c + 1;
        buffer_append(&shown, host, strcspn(host, " ?#"));
        text = end + strspn(end, " ");
        if (*text)
            buffer_print(&shown, " ");
    }
    return buffer_take_text(&shown);
}

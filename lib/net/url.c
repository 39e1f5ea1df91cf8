#include "lib/net/url.h"

#include "lib/base/buffer.h"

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

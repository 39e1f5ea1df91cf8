#include "lib/net/secrets.h"

#include <ctype.h>
#include <nettle/base64.h>

#define MOST_QUOTED_BYTES 400
/* A query's shorter values are switches, such as Azure's sp=rw, and are part of many words. */
#define SHORTEST_QUERY_SECRET 6

void secrets_add(text_list *secrets, const char *secret)
{
    if (!secret || !*secret)
        return;
    vec_push(secrets, xstrdup(secret));
    const char *space = strrchr(secret, ' ');
    if (space && space[1])
        vec_push(secrets, xstrdup(space + 1));
}

static char *decode(const char *text)
{
    char *decoded = xstrdup(text), *end = decoded;
    for (const char *c = text; *c; c++) {
        if (*c == '%' && isxdigit((unsigned char)c[1]) && isxdigit((unsigned char)c[2])) {
            *end++ = (char)strtol((char[]){c[1], c[2], 0}, NULL, 16);
            c += 2;
        } else {
            *end++ = *c;
        }
    }
    *end = 0;
    return decoded;
}

static void add_encoded(text_list *secrets, const char *text, size_t length)
{
    AUTO_FREE char *written = xstrndup(text, length);
    AUTO_FREE char *decoded = decode(written);
    secrets_add(secrets, written);
    secrets_add(secrets, decoded);
}

/* A user name with no password is a token. The two travel in Base64, so may come back in it. */
static void add_login(text_list *secrets, const char *login)
{
    const char *colon = strchr(login, ':');
    const char *password = colon && colon[1] ? colon + 1 : login;
    add_encoded(secrets, password, password == login ? strcspn(login, ":") : strlen(password));
    AUTO_FREE char *decoded = decode(login);
    AUTO_FREE char *pair = xasprintf("%s%s", decoded, colon ? "" : ":");
    AUTO_VEC VEC(char) sent = {0};
    const size_t length = BASE64_ENCODE_RAW_LENGTH(strlen(pair));
    vec_reserve(&sent, length);
    base64_encode_raw(sent.items, strlen(pair), (const uint8_t *)pair);
    vec_push(secrets, xstrndup(sent.items, length));
}

void secrets_add_from_url(text_list *secrets, const char *url)
{
    const char *separator = strstr(url, "://");
    const char *user = separator ? separator + 3 : url;
    AUTO_FREE char *authority = xstrndup(user, strcspn(user, "/"));
    char *at = strrchr(authority, '@');
    if (at) {
        *at = '\0';
        add_login(secrets, authority);
    }
    for (const char *field = strchr(url, '?'); field; field = strchr(field + 1, '&')) {
        const size_t name_length = strcspn(field + 1, "=&");
        const char *value = field[1 + name_length] == '=' ? field + name_length + 2 : field + 1;
        if (strcspn(value, "&") >= SHORTEST_QUERY_SECRET)
            add_encoded(secrets, value, strcspn(value, "&"));
    }
}

/* The length of the longest secret that starts the text, or 0. */
static size_t secret_at(const text_list *secrets, const char *text, size_t length)
{
    size_t longest = 0;
    vec_each (secret, secrets) {
        const size_t size = strlen(*secret);
        if (size <= length && memcmp(text, *secret, size) == 0)
            longest = MAX_OF(longest, size);
    }
    return longest;
}

char *secrets_quote(const text_list *secrets, const char *text, size_t length)
{
    AUTO_VEC byte_buffer line = {0};
    size_t at = 0;
    bool is_after_space = false;
    while (at < length && line.count < MOST_QUOTED_BYTES) {
        const size_t hidden = secret_at(secrets, text + at, length - at);
        const bool is_space = !hidden && (!text[at] || isspace((unsigned char)text[at]));
        if (!is_space && is_after_space && line.count)
            buffer_print(&line, " ");
        if (hidden)
            buffer_print(&line, "***");
        else if (!is_space)
            buffer_append(&line, text + at, 1);
        is_after_space = is_space;
        at += hidden ? hidden : 1;
    }
    if (at < length)
        buffer_print(&line, "...");
    AUTO_FREE char *plain = buffer_take_text(&line);
    return text_printable(plain);
}

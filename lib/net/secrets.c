#include "lib/net/secrets.h"

#include <ctype.h>
#include <nettle/base64.h>
#include <strings.h>

#define MOST_QUOTED_BYTES 400
/* A query's shorter values are switches, such as Azure's sp=rw, and are part of many words. */
#define SHORTEST_QUERY_SECRET 6

/* A shorter one, such as a tenant's number in a header, is hidden only as a word of its own. */
#define SHORTEST_SECRET_IN_WORD 4

/* A server that refuses HTTP's Basic scheme may repeat the password decoded. */
static void add_basic_password(text_list *secrets, const char *base64)
{
    size_t length = BASE64_DECODE_LENGTH(strlen(base64));
    AUTO_FREE char *login = xcalloc(length + 1, 1);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    const char *colon =
        base64_decode_update(&decoder, &length, (uint8_t *)login, strlen(base64), base64)
            ? strchr(login, ':')
            : NULL;
    if (colon && colon[1])
        vec_push(secrets, xstrdup(colon + 1));
}

void secrets_add(text_list *secrets, const char *secret)
{
    if (!secret || !*secret)
        return;
    vec_push(secrets, xstrdup(secret));
    const char *space = strrchr(secret, ' ');
    if (space && space[1])
        vec_push(secrets, xstrdup(space + 1));
    if (space && strncasecmp(secret, "Basic ", strlen("Basic ")) == 0)
        add_basic_password(secrets, space + 1);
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

static bool is_word(const char *text, size_t length, size_t start, size_t end)
{
    return (!start || !isalnum((unsigned char)text[start - 1])) &&
           (end == length || !isalnum((unsigned char)text[end]));
}

/* The length of the longest secret that starts there, or 0. */
static size_t secret_at(const text_list *secrets, const char *text, size_t length, size_t at)
{
    size_t longest = 0;
    vec_each (secret, secrets) {
        const size_t size = strlen(*secret);
        if (size <= length - at && memcmp(text + at, *secret, size) == 0 &&
            (size >= SHORTEST_SECRET_IN_WORD || is_word(text, length, at, at + size)))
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
        const size_t hidden = secret_at(secrets, text, length, at);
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

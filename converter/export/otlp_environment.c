#include "converter/export/otlp_environment.h"

#include <ctype.h>
#include <strings.h>

#define USUAL_TIMEOUT_MILLIS 10000
#define LONGEST_TIMEOUT_SECONDS 86400

/* An empty variable counts as one that is not set. */
struct otel_variable {
    const char *name, *value;
};

static struct otel_variable variable_called(const char *name)
{
    const char *value = getenv(name);
    return (struct otel_variable){name, value ? value : ""};
}

static struct otel_variable either_variable(const char *own_name, const char *general_name)
{
    const struct otel_variable own = variable_called(own_name);
    return *own.value ? own : variable_called(general_name);
}

#define EXPORTER_VARIABLE(suffix)                                                                  \
    either_variable("OTEL_EXPORTER_OTLP_PROFILES_" suffix, "OTEL_EXPORTER_OTLP_" suffix)

/* Trims blanks, and then undoes percent-encoding. The caller frees it. */
static char *decode(const char *text, const char *end)
{
    while (text < end && isblank((unsigned char)*text))
        text++;
    while (text < end && isblank((unsigned char)end[-1]))
        end--;
    byte_buffer plain = {0};
    while (text < end) {
        const bool is_escape = end - text >= 3 && *text == '%' &&
                               isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        const uint8_t byte =
            is_escape ? (uint8_t)strtoul((const char[]){text[1], text[2], '\0'}, NULL, 16)
                      : (uint8_t)*text;
        vec_push(&plain, byte);
        text += is_escape ? 3 : 1;
    }
    return buffer_take_text(&plain);
}

static struct error *read_pairs(struct otel_variable variable, otlp_pairs *pairs)
{
    SCOPED(text_list_deinit) text_list items = {0};
    text_list_split(&items, variable.value, ',');
    vec_each (item, &items) {
        const char *start = *item + strspn(*item, " \t"), *sign = strchr(start, '=');
        if (!*start)
            continue;
        if (!sign || sign == start)
            return error_new(ERROR_USAGE, "%s takes KEY=VALUE pairs, separated by commas",
                             variable.name);
        vec_push(pairs, (struct otlp_pair){decode(start, sign), decode(sign + 1, strchr(sign, 0))});
    }
    return NULL;
}

void otlp_pairs_deinit(otlp_pairs *pairs)
{
    vec_each (pair, pairs) {
        free(pair->key);
        free(pair->value);
    }
    vec_free(pairs);
}

struct error *otlp_read_attributes(otlp_pairs *attributes)
{
    TRY(read_pairs(variable_called("OTEL_RESOURCE_ATTRIBUTES"), attributes));
    const char *service = variable_called("OTEL_SERVICE_NAME").value;
    if (*service)
        vec_push(attributes, (struct otlp_pair){xstrdup("service.name"), xstrdup(service)});
    return NULL;
}

struct error *otlp_read_transport(struct otlp_transport *transport)
{
    SCOPED(otlp_pairs_deinit) otlp_pairs headers = {0};
    const struct otel_variable listed = EXPORTER_VARIABLE("HEADERS");
    TRY(read_pairs(listed, &headers));
    vec_each (header, &headers) {
        /* "Name: value" has been split at an equals sign in its value, such as Base64's padding. */
        if (strchr(header->key, ':'))
            return error_new(ERROR_USAGE, "%s takes NAME=VALUE, and not NAME: VALUE", listed.name);
        vec_push(&transport->headers, xasprintf("%s: %s", header->key, header->value));
    }
    vec_push(&transport->headers, NULL);

    const struct otel_variable timeout = EXPORTER_VARIABLE("TIMEOUT");
    uint64_t millis = USUAL_TIMEOUT_MILLIS;
    if (*timeout.value && !text_parse_decimal(timeout.value, &millis))
        return error_new(ERROR_USAGE, "%s takes a number of milliseconds", timeout.name);
    /* 0 means no limit. */
    transport->timeout_seconds = (unsigned)MIN_OF((millis - 1) / 1000 + 1, LONGEST_TIMEOUT_SECONDS);

    const struct otel_variable compression = EXPORTER_VARIABLE("COMPRESSION");
    transport->compresses = strcasecmp(compression.value, "gzip") == 0;
    if (*compression.value && !transport->compresses && strcasecmp(compression.value, "none") != 0)
        return error_new(ERROR_USAGE, "%s takes gzip or none", compression.name);
    return NULL;
}

void otlp_transport_deinit(struct otlp_transport *transport)
{
    text_list_deinit(&transport->headers);
}

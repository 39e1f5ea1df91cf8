#include "lib/base/json.h"

#include <math.h>

#include "lib/base/text.h"

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    AUTO_FREE char *valid = text_to_utf8(text, strlen(text));
    return json_string(valid);
}

json_t *json_percent(double part, double whole)
{
    return json_real(whole != 0 ? round(part / whole * 10000) / 100 : 0);
}

void json_write(struct output *output, const json_t *value)
{
    /* Escaping all but ASCII keeps C1 controls in names from reaching a terminal. */
    AUTO_FREE char *text =
        json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    if (!text)
        out_of_memory();
    output_print(output, text);
    output_print(output, "\n");
}

void json_write_text(struct output *output, const char *text)
{
    AUTO(json_decref) json_t *value = json_text(text);
    AUTO_FREE char *quoted = json_dumps(value, JSON_ENCODE_ANY);
    if (!quoted)
        out_of_memory();
    output_print(output, quoted);
}

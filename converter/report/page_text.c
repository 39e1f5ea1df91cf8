#include "converter/report/page_text.h"

#include "lib/base/text.h"

static void write_escaped(struct output *output, const char *text, bool is_in_json)
{
    AUTO_FREE char *shown = text_printable(text);
    for (const char *rest = shown; *rest;) {
        const size_t plain = strcspn(rest, "<>&\"\\");
        output_write(output, rest, plain);
        rest += plain;
        if (*rest)
            output_printf(output, is_in_json ? "\\u%04x" : "&#x%x;", (unsigned)*rest++);
    }
}

void page_write_element(struct output *output, const char *tag, const char *text)
{
    output_printf(output, "<%s>", tag);
    write_escaped(output, text, false);
    output_printf(output, "</%s>\n", tag);
}

void page_write_string(struct output *output, const char *before, const char *text)
{
    output_printf(output, "%s\"", before);
    write_escaped(output, text, true);
    output_print(output, "\"");
}

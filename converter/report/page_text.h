/* Untrusted text in a page: printable, with an escape for whatever could start markup. */
#pragma once

#include "lib/base/output.h"

void page_write_element(struct output *output, const char *tag, const char *text);

/* `before` as it is, and then `text` as a JSON string that is safe within a script element. */
void page_write_string(struct output *output, const char *before, const char *text);

/* Jansson, for text that may not be UTF-8 and for our outputs. */
#pragma once

#include <jansson.h>

#include "lib/base/output.h"

DEFINE_AUTO(json_t *, json_decref)

/* A JSON string, with invalid bytes replaced. NULL gives JSON's null. */
json_t *json_text(const char *text);

/* `part` as a percentage of `whole`, to two decimal places. 0 when the whole is. */
json_t *json_percent(double part, double whole);

/* Writes json_text's string, for an output that is too large to build first. */
void json_write_text(struct output *output, const char *text);

/* Indented, with a final newline. */
void json_write(struct output *output, const json_t *value);

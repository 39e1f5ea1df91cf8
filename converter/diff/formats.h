/* The ways to write a comparison. A limit of 0 rows asks for the format's own. */
#pragma once

#include "converter/diff/comparison.h"
#include "converter/report/screen.h"

void diff_write_table(const struct comparison *comparison, size_t limit,
                      const struct screen *screen, struct output *output);
void diff_write_markdown(const struct comparison *comparison, size_t limit, struct output *output);
void diff_write_json(const struct comparison *comparison, size_t limit, struct output *output);
void diff_write_page(const struct comparison *comparison, struct output *output);

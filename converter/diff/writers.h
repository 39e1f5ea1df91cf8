/* The ways to write a comparison. */
#pragma once

#include "converter/diff/comparison.h"
#include "converter/report/top.h"

MUST_CHECK struct error *diff_write_table(const struct comparison *comparison,
                                          const struct table_options *options,
                                          struct output *output);
MUST_CHECK struct error *diff_write_markdown(const struct comparison *comparison,
                                             const struct table_options *options,
                                             struct output *output);
MUST_CHECK struct error *diff_write_json(const struct comparison *comparison,
                                         const struct table_options *options,
                                         struct output *output);
MUST_CHECK struct error *diff_write_page(const struct comparison *comparison,
                                         const struct table_options *options,
                                         struct output *output);

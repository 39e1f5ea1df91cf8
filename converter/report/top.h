/* A profile's functions, heaviest first: as a table, and as JSON. */
#pragma once

#include "converter/report/pattern.h"
#include "converter/report/rows.h"
#include "converter/report/screen.h"
#include "lib/base/json.h"
#include "lib/base/text.h"

/* What the formats that list functions are asked for. The others pay it no heed. */
struct table_options {
    enum top_order order;
    size_t limit; /* Of rows. 0: the format's own, such as what fits the screen. */
    struct screen screen;
    enum row_key key;
    const struct pattern *peek, *list; /* NULL unless they are asked for. */
    const text_list *source_path;
};

MUST_CHECK struct error *top_write_table(const struct profile_view *view,
                                         const struct table_options *options,
                                         struct output *output);
MUST_CHECK struct error *top_write_json(const struct profile_view *view,
                                        const struct table_options *options, struct output *output);

/* The lines that every table starts with. Returns how many there are. */
size_t top_write_summary(const struct profile_view *view, const struct screen *screen,
                         struct output *output);

/* The objects that say what a view adds up to and what a function is, for other JSON to extend. */
json_t *top_json_of_view(const struct profile_view *view);
json_t *top_json_of_function(const struct code_index *code, code_function_id id);

json_t *top_json_of_row(const struct profile_view *view, const struct report_row *row);

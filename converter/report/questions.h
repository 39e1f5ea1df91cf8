/* What follows the table: who calls a function, which of its lines is hot, and when. */
#pragma once

#include "converter/report/top.h"

/* tree.c. From the leaves if the order is by self weight. */
MUST_CHECK struct error *tree_write(const struct profile_view *view,
                                    const struct table_options *options, struct output *output);

/* timeline.c. It is an error if the samples have no times. */
MUST_CHECK struct error *timeline_write(const struct profile_view *view,
                                        const struct table_options *options, struct output *output);

/* peek.c and listing.c. Each gives text, or appends an object for each function to a JSON array. */
MUST_CHECK struct error *peek_write(const struct profile_view *view,
                                    const struct table_options *options, struct output *output);
MUST_CHECK struct error *peek_add_json(const struct profile_view *view,
                                       const struct table_options *options, json_t *functions);
MUST_CHECK struct error *listing_write(const struct profile_view *view,
                                       const struct table_options *options, struct output *output);
MUST_CHECK struct error *listing_add_json(const struct profile_view *view,
                                          const struct table_options *options, json_t *functions);

/* The functions that a pattern picks. It starts zeroed, and must not move. */
struct picked_functions {
    struct row_table table; /* By total weight. */
    size_t left_out;
};

/* questions.c. It is an error if there are none. */
MUST_CHECK struct error *picked_find(struct picked_functions *picked,
                                     const struct profile_view *view, const struct pattern *pattern,
                                     size_t limit);
/* A blank line, and one with the function's name and weights. */
void picked_write_heading(const struct profile_view *view, const struct report_row *row,
                          const struct screen *screen, struct output *output);
void picked_write_rest(const struct picked_functions *picked, const struct screen *screen,
                       struct output *output);
void picked_deinit(struct picked_functions *picked);

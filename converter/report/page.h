/* A flame graph in one HTML file. The files in page/ are its markup, style and script. */
#pragma once

#include "converter/report/top.h"
#include "converter/report/view.h"
#include "lib/base/output.h"
#include "lib/base/text.h"

struct html_page {
    const struct profile_view *view;
    const char *title;
    text_list notes; /* Lines for under the title. */

    /* For a differential graph: the earlier profile, with the same code index. */
    const struct profile_view *base;
    const bool *has_changed; /* For each function: whether by more than noise. NULL if unknown. */
};

/* The views have no negative values. */
void page_write(const struct html_page *page, struct output *output);

/* The page for one profile. */
MUST_CHECK struct error *page_write_report(const struct profile_view *view,
                                           const struct table_options *options,
                                           struct output *output);

/*
 * A profile to explore, in one HTML file.
 *
 * page.c writes the document. page_samples.h gathers what the page can show, page_data.h encodes
 * that, and page_text.h keeps names from becoming markup. The files in page/ are the markup, style
 * and script; page/page.js says how the script's files fit.
 */
#pragma once

#include "converter/report/top.h"
#include "converter/report/view.h"
#include "lib/base/output.h"
#include "lib/base/text.h"

/* What a comparison of the whole profiles found for one function. */
struct page_verdict {
    bool is_self_significant, is_total_significant, fails_gate;
};

struct html_page {
    const struct profile_view *view;
    const char *title;
    text_list notes; /* Lines about the whole, for under the title. The first always shows. */

    /* For a differential graph: the earlier profile, with the same code index. */
    const struct profile_view *base;
    const struct page_verdict *verdicts; /* For each function. */
};

/* The views have no negative values. */
void page_write(const struct html_page *page, struct output *output);

/* The page for one profile. */
MUST_CHECK struct error *page_write_report(const struct profile_view *view,
                                           const struct table_options *options,
                                           struct output *output);

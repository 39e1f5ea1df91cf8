/* The data that a page's script reads. page/profile.js describes it. */
#pragma once

#include "converter/report/page.h"

/* One JSON object, which is safe within a script element. */
void page_write_data(const struct html_page *page, struct output *output);

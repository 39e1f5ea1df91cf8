#include "converter/report/page.h"

#include "converter/report/page_data.h"
#include "converter/report/page_files.h"
#include "converter/report/page_text.h"

/* The page can fetch nothing. Its one worker, which matches patterns, is made from its own text. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; worker-src blob:"

void page_write(const struct html_page *page, struct output *output)
{
    output_print(output, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                         "<meta name=\"viewport\" content=\"width=device-width\">\n"
                         "<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n");
    page_write_element(output, "title", page->title);
    output_printf(output, "<style>\n%s</style>\n</head>\n<body>\n<header>\n", page_style);
    page_write_element(output, "h1", page->title);
    output_print(output, "<div id=\"notes\">\n");
    vec_each (note, &page->notes)
        page_write_element(output, "p", *note);
    output_printf(output, "</div>\n%s<script id=\"data\" type=\"application/json\">", page_body);
    page_write_data(page, output);
    output_printf(output, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", page_script);
}

struct error *page_write_report(const struct profile_view *view,
                                const struct table_options *options, struct output *output)
{
    (void)options;
    TRY(view_require_positive(view, "a flame graph"));
    AUTO_FREE char *total = view_describe_total(view);
    AUTO_FREE char *quality = view_describe_quality(view);
    SCOPED(text_list_deinit) text_list notes = {0};
    vec_push(&notes, xasprintf("%s; %s", total, quality));
    page_write(&(struct html_page){.view = view, .title = view->name, .notes = notes}, output);
    return NULL;
}

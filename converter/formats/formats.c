#include "converter/formats/formats.h"

#include "converter/diff/writers.h"
#include "converter/export/writers.h"
#include "converter/formats/readers.h"
#include "converter/report/folded.h"
#include "converter/report/page.h"
#include "converter/report/questions.h"
#include "lib/base/text.h"

/* An input is in the first format that recognizes it. */
static const struct format formats[] = {
    {"top", ".txt", .is_table = true, .has_rows = true, .write_report = top_write_table,
     .write_diff = diff_write_table},
    {"tree", ".tree", .is_table = true, .write_report = tree_write},
    {"timeline", ".timeline", .is_table = true, .write_report = timeline_write, .shows_time = true},
    {"perf-script", ".perf", .recognize = perf_script_recognize, .read = perf_script_read,
     .has_tasks = true, .write_export = perf_script_write, .keeps_all_events = true},
    {"folded", ".folded", .keeps_all_frames = true, .keeps_waits_whole = true,
     .write_report = folded_write, .recognize = folded_recognize, .read = folded_read},
    {"gperftools", ".prof", .recognize = gperftools_recognize, .read = gperftools_read},
    {"json", ".json", .keeps_all_frames = true, .has_rows = true, .write_report = top_write_json,
     .write_diff = diff_write_json},
    {"markdown", ".md", .write_diff = diff_write_markdown},
    {"html", ".html", .write_report = page_write_report, .write_diff = diff_write_page,
     .shows_time = true},
    {"otlp", ".otlp", .write_export = otlp_write, .keeps_all_events = true, .is_binary = true},
    {"perfview", "perf.data.txt", .write_export = perfview_write, .needs_extension = true},
    {"firefox", ".firefox.json", .write_export = firefox_write},
    {"speedscope", ".speedscope.json", .write_export = speedscope_write},
};

static bool serves(const struct format *format, enum format_use use)
{
    if (use == USE_FOR_EXPORT)
        return format->write_export != NULL;
    return use == USE_FOR_REPORT ? format->write_report != NULL : format->write_diff != NULL;
}

const struct format *format_at(enum format_use use, size_t position)
{
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (serves(format, use) && position-- == 0)
            return format;
    return NULL;
}

const struct format *format_for_path(enum format_use use, const char *path)
{
    const struct format *format;
    for (size_t i = 0; (format = format_at(use, i)); i++)
        if (text_ends_with(path, format->extension))
            return format;
    return use == USE_FOR_EXPORT ? NULL : format_at(use, 0);
}

const struct format *format_of_input(const struct input_start *start)
{
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (format->recognize && format->recognize(start))
            return format;
    return NULL;
}

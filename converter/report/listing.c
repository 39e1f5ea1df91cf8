/* A function's source, with each line's share. */
#include <inttypes.h>

#include "converter/report/questions.h"
#include "converter/report/source_files.h"

#define CONTEXT_LINES 3
#define LONGEST_SHOWN_GAP 12

struct line_weight {
    string_id file;
    int64_t line;
    struct function_sums sums;
};
typedef VEC(struct line_weight) line_weight_list;

static int compare_lines(const void *first, const void *second)
{
    const struct line_weight *a = first, *b = second;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->line, b->line);
}

/* By file, and then by line. */
static void lines_of(const struct profile_view *view, const struct row_table *all_lines,
                     code_function_id function, line_weight_list *lines)
{
    lines->count = 0;
    vec_each (row, &all_lines->rows) {
        const struct code_frame *frame = &view->code->frames.items[row->frame];
        if (frame->function == function)
            vec_push(lines, (struct line_weight){frame->line > 0 ? frame->file : 0,
                                                 MAX_OF(frame->line, 0), row->sums});
    }
    vec_sort(lines, compare_lines);
}

struct file_listing {
    const struct profile_view *view;
    const struct screen *screen;
    struct output *output;
    text_list source;
    int64_t last_written;
};

static void file_listing_deinit(struct file_listing *listing)
{
    text_list_deinit(&listing->source);
}

static void write_line(struct file_listing *listing, int64_t line, struct function_sums sums)
{
    AUTO_VEC byte_buffer figures = {0};
    const int64_t weights[] = {sums.self.weight, sums.total.weight};
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        if (weights[i])
            buffer_printf(&figures, "%6.2f%%  ",
                          percent_of((double)weights[i], listing->view->magnitude));
        else
            buffer_printf(&figures, "%9s", "");
    }
    const char *text = !line                                     ? "(no line is known)"
                       : (uint64_t)line <= listing->source.count ? listing->source.items[line - 1]
                                                                 : "";
    buffer_printf(&figures, "%5" PRId64 "%s", line, *text ? "  " : "");
    screen_row(listing->screen, listing->output, sums.total.weight ? TONE_PLAIN : TONE_FAINT,
               buffer_text(&figures), text);
    listing->last_written = line;
}

/* The lines without samples that follow the last one written, up to and including `last`. */
static void write_context(struct file_listing *listing, int64_t last)
{
    while (listing->last_written < MIN_OF(last, (int64_t)listing->source.count))
        write_line(listing, listing->last_written + 1, (struct function_sums){0});
}

static void write_up_to(struct file_listing *listing, const struct line_weight *line)
{
    if (listing->source.count &&
        (!listing->last_written || line->line - listing->last_written > LONGEST_SHOWN_GAP)) {
        if (listing->last_written) {
            write_context(listing, listing->last_written + CONTEXT_LINES);
            screen_row(listing->screen, listing->output, TONE_FAINT, "                    ", "...");
        }
        listing->last_written = MAX_OF(line->line - 1 - CONTEXT_LINES, 0);
    }
    write_context(listing, line->line - 1);
    write_line(listing, line->line, line->sums);
}

/* Returns what the heading says of the file. */
static char *open_source(struct file_listing *listing, const char *recorded, int64_t last_line,
                         const text_list *folders)
{
    AUTO_FREE char *path = *recorded ? source_file_find(recorded, folders) : NULL;
    if (!path)
        return *recorded ? xasprintf("%s (not found; see --source-path)", recorded)
                         : xstrdup("Source");
    source_file_read(path, &listing->source);
    if ((uint64_t)last_line > listing->source.count) {
        text_list_deinit(&listing->source);
        return xasprintf("%s (not shown: %s is too short to be it)", recorded, path);
    }
    AUTO_FREE char *here = realpath(".", NULL);
    const bool is_here = here && text_starts_with(path, here) && path[strlen(here)] == '/';
    return xstrdup(is_here ? path + strlen(here) + 1 : path);
}

static void write_file(const struct profile_view *view, const struct table_options *options,
                       const struct line_weight *lines, size_t count, struct output *output)
{
    SCOPED(file_listing_deinit) struct file_listing listing = {view, &options->screen, output};
    AUTO_FREE char *heading = open_source(&listing, code_text(view->code, lines->file),
                                          lines[count - 1].line, options->source_path);
    screen_row(listing.screen, output, TONE_FAINT, "  Self%   Total%   Line  ", heading);
    for (size_t i = 0; i < count; i++)
        write_up_to(&listing, &lines[i]);
    if (listing.source.count)
        write_context(&listing, listing.last_written + CONTEXT_LINES);
}

struct error *listing_write(const struct profile_view *view, const struct table_options *options,
                            struct output *output)
{
    SCOPED(picked_deinit) struct picked_functions picked = {0};
    TRY(picked_find(&picked, view, options->list, options->limit));
    SCOPED(row_table_deinit) struct row_table all_lines = {0};
    row_table_build(&all_lines, view, BY_LINE, TOP_BY_SELF);
    AUTO_VEC line_weight_list lines = {0};
    top_write_summary(view, &options->screen, output);
    vec_each (row, &picked.table.rows) {
        picked_write_heading(view, row, &options->screen, output);
        lines_of(view, &all_lines, row->function, &lines);
        if (!lines.count || !vec_last(&lines)->line) {
            screen_paragraph(&options->screen, output,
                             "No lines are known: that takes a build with -g, or its debug file.");
            continue;
        }
        for (size_t first = 0, end = 0; first < lines.count; first = end) {
            while (end < lines.count && lines.items[end].file == lines.items[first].file)
                end++;
            write_file(view, options, lines.items + first, end - first, output);
        }
    }
    picked_write_rest(&picked, &options->screen, output);
    return NULL;
}

struct error *listing_add_json(const struct profile_view *view, const struct table_options *options,
                               json_t *functions)
{
    SCOPED(picked_deinit) struct picked_functions picked = {0};
    TRY(picked_find(&picked, view, options->list, options->limit ? options->limit : SIZE_MAX));
    SCOPED(row_table_deinit) struct row_table all_lines = {0};
    row_table_build(&all_lines, view, BY_LINE, TOP_BY_SELF);
    AUTO_VEC line_weight_list lines = {0};
    vec_each (row, &picked.table.rows) {
        json_t *object = top_json_of_row(view, row), *list = json_array();
        lines_of(view, &all_lines, row->function, &lines);
        vec_each (line, &lines) {
            const int64_t self = line->sums.self.weight, total = line->sums.total.weight;
            json_array_append_new(
                list,
                json_pack("{so so sI so sI so}", "file",
                          json_text(line->file ? code_text(view->code, line->file) : NULL), "line",
                          line->line ? json_integer(line->line) : json_null(), "self",
                          (json_int_t)self, "self_percent",
                          json_percent((double)self, view->magnitude), "total", (json_int_t)total,
                          "total_percent", json_percent((double)total, view->magnitude)));
        }
        json_object_set_new(object, "lines", list);
        json_array_append_new(functions, object);
    }
    return NULL;
}

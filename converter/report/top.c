#include "converter/report/top.h"

#include <math.h>

#include "converter/report/questions.h"
#include "converter/report/thread_split.h"
#include "lib/base/text.h"

#define WIDEST_BINARY 20
#define THREADS_ON_SCREEN 5
/* On narrower screens, the name needs the room more. */
#define COLUMNS_FOR_AMOUNTS 60
#define COLUMNS_FOR_BINARY 80

/* A width of 0 leaves the column out. */
struct layout {
    size_t amount_width, binary_width;
};

static struct layout lay_out(const struct profile_view *view, const struct row_table *table,
                             size_t columns)
{
    struct layout layout = {strlen("Total"), 0};
    vec_each (row, &table->rows) {
        const struct code_function *function = row_function(row);
        AUTO_FREE char *binary = screen_fit(code_text(row->code, function->binary), WIDEST_BINARY);
        const size_t binary_width = *binary ? MAX_OF(screen_width_of(binary), strlen("Binary")) : 0;
        const size_t self = strlen(measure_amount(&view->measure, row->sums.self.weight).text);
        const size_t total = strlen(measure_amount(&view->measure, row->sums.total.weight).text);
        layout.amount_width = MAX_OF(layout.amount_width, MAX_OF(self, total));
        layout.binary_width = MAX_OF(layout.binary_width, binary_width);
    }
    if (columns && columns < COLUMNS_FOR_AMOUNTS)
        layout.amount_width = 0;
    if (columns && columns < COLUMNS_FOR_BINARY)
        layout.binary_width = 0;
    return layout;
}

static void add_figure(byte_buffer *line, struct layout layout, const char *share,
                       const char *amount)
{
    buffer_printf(line, "%7s  ", share);
    if (layout.amount_width)
        buffer_printf(line, "%*s  ", (int)layout.amount_width, amount);
}

static void add_binary(byte_buffer *line, struct layout layout, const char *binary)
{
    if (!layout.binary_width)
        return;
    AUTO_FREE char *shown = screen_fit(binary, layout.binary_width);
    buffer_printf(line, "%s%*s  ", shown, (int)(layout.binary_width - screen_width_of(shown)), "");
}

static void write_heading(const struct table_options *options, struct layout layout,
                          struct output *output)
{
    static const char *const headings[] = {"Function", "Line",   "File",   "Binary",
                                           "Process",  "Thread", "Address"};
    AUTO_VEC byte_buffer line = {0};
    add_figure(&line, layout, "Self%", "Self");
    add_figure(&line, layout, "Total%", "Total");
    add_binary(&line, layout, "Binary");
    output_print(output, "\n");
    screen_row(&options->screen, output, TONE_HEADING, buffer_text(&line), headings[options->key]);
}

static void write_row(const struct profile_view *view, const struct screen *screen,
                      struct layout layout, const struct report_row *row, struct output *output)
{
    const struct code_function *function = row_function(row);
    const int64_t weights[] = {row->sums.self.weight, row->sums.total.weight};
    AUTO_VEC byte_buffer line = {0};
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        AUTO_FREE char *share =
            xasprintf("%.2f%%", percent_of((double)weights[i], view->magnitude));
        add_figure(&line, layout, share, measure_amount(&view->measure, weights[i]).text);
    }
    add_binary(&line, layout, code_text(row->code, function->binary));
    const char *file = function->is_script && row->code == view->code
                           ? path_base_name(code_text(row->code, function->file))
                           : "";
    const char *remark = function->is_always_inlined ? "inlined" : file;
    AUTO_FREE char *name =
        xasprintf(*remark ? "%s (%s)" : "%s%s", code_text(row->code, function->name), remark);
    screen_row(screen, output, function->kind == FUNCTION_NAMED ? TONE_PLAIN : TONE_FAINT,
               buffer_text(&line), name);
}

size_t top_write_summary(const struct profile_view *view, const struct screen *screen,
                         struct output *output)
{
    AUTO_FREE char *total = view_describe_total(view);
    AUTO_FREE char *quality = view_describe_quality(view);
    const size_t lines = screen_paragraph(screen, output, "%s: %s", view->name, total);
    return lines + screen_paragraph(screen, output, "%s", quality);
}

struct error *top_write_table(const struct profile_view *view, const struct table_options *options,
                              struct output *output)
{
    if (options->peek || options->list)
        return options->peek ? peek_write(view, options, output)
                             : listing_write(view, options, output);
    const struct screen *screen = &options->screen;
    AUTO_VEC thread_split threads = thread_split_of(view, true);
    const size_t most_threads = options->limit  ? options->limit
                                : screen->lines ? THREADS_ON_SCREEN
                                                : SIZE_MAX;
    /* With a blank, the heading and the last. */
    const size_t other_lines =
        top_write_summary(view, screen, output) + 3 + thread_split_lines(&threads, most_threads);
    SCOPED(row_table_deinit) struct row_table table = {0};
    row_table_build(&table, view, options->key, options->order);
    const size_t limit = options->limit ? options->limit : screen_rows_left(screen, other_lines);
    const size_t left_out = table.rows.count - MIN_OF(table.rows.count, limit);
    table.rows.count -= left_out;
    struct layout layout = lay_out(view, &table, screen->columns);
    layout.binary_width = options->key == BY_BINARY ? 0 : layout.binary_width;
    write_heading(options, layout, output);
    vec_each (row, &table.rows)
        write_row(view, screen, layout, row, output);
    if (left_out)
        screen_paragraph(screen, output, "and %zu more %s%s; --limit 0 shows all", left_out,
                         options->key == BY_FUNCTION ? "function" : "row", text_plural(left_out));
    thread_split_write(&threads, most_threads, view, screen, output);
    return NULL;
}

static json_t *json_count(const struct profile_view *view, struct weight_sum sum)
{
    if (view->measure.count_source == COUNTS_UNKNOWN)
        return json_null();
    return json_integer(sum.count < 0x1p63 ? (json_int_t)round(sum.count) : INT64_MAX);
}

json_t *top_json_of_view(const struct profile_view *view)
{
    const struct view_quality *quality = &view->quality;
    json_t *object = json_object();
    json_object_set_new(object, "input", json_text(view->name));
    json_object_set_new(object, "sample_type", json_text(view->measure.type));
    json_object_set_new(object, "unit", json_text(view->measure.unit));
    json_object_set_new(object, "total", json_integer(view->all.weight));
    json_object_set_new(object, "samples", json_count(view, view->all));
    json_object_set_new(object, "duration_nanos", json_integer(view->profile->duration_nanos));
    json_object_set_new(object, "unnamed_percent",
                        json_percent(quality->unnamed_self, view->magnitude));
    json_object_set_new(object, "unnamed_frames_percent",
                        json_percent(quality->unnamed_frames, quality->frames));
    json_object_set_new(object, "truncated_percent",
                        json_percent(quality->truncated, view->magnitude));
    if (view->unfiltered_magnitude > 0)
        json_object_set_new(object, "kept_percent",
                            json_percent(view->magnitude, view->unfiltered_magnitude));
    json_object_set_new(object, "lost_percent", json_percent(quality->lost, view->magnitude));
    return object;
}

json_t *top_json_of_function(const struct code_index *code, code_function_id id)
{
    const struct code_function *function = &code->functions.items[id];
    json_t *object = json_object();
    json_object_set_new(object, "name", json_text(code_text(code, function->name)));
    json_object_set_new(object, "binary",
                        json_text(function->binary ? code_text(code, function->binary) : NULL));
    json_object_set_new(object, "file",
                        json_text(function->file ? code_text(code, function->file) : NULL));
    json_object_set_new(object, "named", json_boolean(function->kind == FUNCTION_NAMED));
    json_object_set_new(object, "kernel", json_boolean(function->is_in_kernel));
    json_object_set_new(object, "inlined", json_boolean(function->is_always_inlined));
    return object;
}

json_t *top_json_of_row(const struct profile_view *view, const struct report_row *row)
{
    const struct weight_sum self = row->sums.self, total = row->sums.total;
    json_t *object = top_json_of_function(row->code, row->function);
    json_object_set_new(object, "self", json_integer(self.weight));
    json_object_set_new(object, "self_percent", json_percent((double)self.weight, view->magnitude));
    json_object_set_new(object, "self_samples", json_count(view, self));
    json_object_set_new(object, "total", json_integer(total.weight));
    json_object_set_new(object, "total_percent",
                        json_percent((double)total.weight, view->magnitude));
    json_object_set_new(object, "total_samples", json_count(view, total));
    return object;
}

static json_t *json_of_rows(const struct profile_view *view, const struct table_options *options)
{
    SCOPED(row_table_deinit) struct row_table table = {0};
    row_table_build(&table, view, options->key, options->order);
    json_t *rows = json_array();
    for (size_t i = 0; i < table.rows.count && (!options->limit || i < options->limit); i++) {
        json_t *row = top_json_of_row(view, &table.rows.items[i]);
        const struct code_frame *frame = &view->code->frames.items[table.rows.items[i].frame];
        if (options->key == BY_LINE || options->key == BY_ADDRESS) {
            json_object_set_new(
                row, "function",
                json_text(
                    code_text(view->code, view->code->functions.items[frame->function].name)));
            json_object_set_new(row, "line", frame->line ? json_integer(frame->line) : json_null());
        }
        json_array_append_new(rows, row);
    }
    return rows;
}

struct error *top_write_json(const struct profile_view *view, const struct table_options *options,
                             struct output *output)
{
    AUTO(json_decref) json_t *report = top_json_of_view(view);
    json_t *functions = json_array();
    json_object_set_new(report, "functions", functions);
    if (options->peek || options->list)
        TRY(options->peek ? peek_add_json(view, options, functions)
                          : listing_add_json(view, options, functions));
    else
        json_object_set_new(report, "functions", json_of_rows(view, options));
    AUTO_VEC thread_split threads = thread_split_of(view, false);
    if (threads.count)
        json_object_set_new(report, "threads", thread_split_json(&threads));
    json_write(output, report);
    return NULL;
}

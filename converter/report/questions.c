#include "converter/report/questions.h"

#define USUALLY_PICKED 10

struct error *picked_find(struct picked_functions *picked, const struct profile_view *view,
                          const struct pattern *pattern, size_t limit)
{
    row_table_build(&picked->table, view, BY_FUNCTION, TOP_BY_TOTAL);
    size_t count = 0;
    vec_each (row, &picked->table.rows)
        if (pattern_matches(pattern, code_text(row->code, row_function(row)->name)))
            picked->table.rows.items[count++] = *row;
    picked->table.rows.count = MIN_OF(count, limit ? limit : USUALLY_PICKED);
    picked->left_out = count - picked->table.rows.count;
    if (count)
        return NULL;
    TRY(pattern_check(pattern));
    return error_hint(error_new(ERROR_INPUT, "--%s '%s' matches no sampled function in %s",
                                pattern->flag, pattern->text, view->name),
                      "perfport report --limit 0 lists them");
}

void picked_write_heading(const struct profile_view *view, const struct report_row *row,
                          const struct screen *screen, struct output *output)
{
    const struct code_function *function = row_function(row);
    const int64_t self = row->sums.self.weight, total = row->sums.total.weight;
    AUTO_FREE char *name =
        xasprintf("%s%s%s%s", code_text(row->code, function->name),
                  function->is_always_inlined ? " (inlined)" : "", function->binary ? " in " : "",
                  code_text(row->code, function->binary));
    output_print(output, "\n");
    screen_row(screen, output, TONE_HEADING, "", name);
    screen_paragraph(
        screen, output, "%.2f%% self (%s), %.2f%% total (%s)",
        percent_of((double)self, view->magnitude), measure_amount(&view->measure, self).text,
        percent_of((double)total, view->magnitude), measure_amount(&view->measure, total).text);
}

void picked_write_rest(const struct picked_functions *picked, const struct screen *screen,
                       struct output *output)
{
    if (!picked->left_out)
        return;
    output_print(output, "\n");
    screen_paragraph(screen, output, "and %zu more function%s; --limit 0 shows all",
                     picked->left_out, text_plural(picked->left_out));
}

void picked_deinit(struct picked_functions *picked)
{
    row_table_deinit(&picked->table);
}

/* A function's callers and callees. */
#include "converter/report/graph.h"
#include "converter/report/questions.h"

#define USUAL_NEIGHBOURS 15

static void write_neighbours(const struct profile_view *view, const struct table_options *options,
                             const struct report_row *row, const char *heading,
                             const call_node_list *neighbours, struct output *output)
{
    const struct screen *screen = &options->screen;
    if (!neighbours->count)
        return;
    screen_row(screen, output, TONE_FAINT, "  Total%     Total  Of this  ", heading);
    const size_t shown =
        MIN_OF(neighbours->count, screen->lines && !options->limit ? USUAL_NEIGHBOURS : SIZE_MAX);
    for (const struct call_node *node = neighbours->items; node < neighbours->items + shown;
         node++) {
        AUTO_FREE char *figures =
            xasprintf("%7.2f%%  %8s  %6.1f%%  ", percent_of((double)node->weight, view->magnitude),
                      measure_amount(&view->measure, node->weight).text,
                      percent_of((double)node->weight, (double)row->sums.total.weight));
        screen_row(screen, output, TONE_PLAIN, figures,
                   code_text(view->code, view->code->functions.items[node->function].name));
    }
    if (shown < neighbours->count)
        screen_paragraph(screen, output, "  and %zu more; --limit 0 shows all",
                         neighbours->count - shown);
}

struct error *peek_write(const struct profile_view *view, const struct table_options *options,
                         struct output *output)
{
    SCOPED(picked_deinit) struct picked_functions picked = {0};
    TRY(picked_find(&picked, view, options->peek, options->limit));
    SCOPED(graph_deinit) struct call_graph graph = graph_of(view, false);
    AUTO_VEC call_node_list callers = {0};
    AUTO_VEC call_node_list callees = {0};
    top_write_summary(view, &options->screen, output);
    vec_each (row, &picked.table.rows) {
        graph_neighbours(&graph, row->function, &callers, &callees);
        picked_write_heading(view, row, &options->screen, output);
        write_neighbours(view, options, row, "Callers", &callers, output);
        write_neighbours(view, options, row, "Callees", &callees, output);
    }
    picked_write_rest(&picked, &options->screen, output);
    return NULL;
}

static json_t *json_of_neighbours(const struct profile_view *view, const call_node_list *neighbours)
{
    json_t *list = json_array();
    vec_each (node, neighbours) {
        json_t *object = top_json_of_function(view->code, node->function);
        json_object_set_new(object, "total", json_integer(node->weight));
        json_object_set_new(object, "total_percent",
                            json_percent((double)node->weight, view->magnitude));
        json_array_append_new(list, object);
    }
    return list;
}

struct error *peek_add_json(const struct profile_view *view, const struct table_options *options,
                            json_t *functions)
{
    SCOPED(picked_deinit) struct picked_functions picked = {0};
    TRY(picked_find(&picked, view, options->peek, options->limit ? options->limit : SIZE_MAX));
    SCOPED(graph_deinit) struct call_graph graph = graph_of(view, false);
    AUTO_VEC call_node_list callers = {0};
    AUTO_VEC call_node_list callees = {0};
    vec_each (row, &picked.table.rows) {
        graph_neighbours(&graph, row->function, &callers, &callees);
        json_t *object = top_json_of_row(view, row);
        json_object_set_new(object, "callers", json_of_neighbours(view, &callers));
        json_object_set_new(object, "callees", json_of_neighbours(view, &callees));
        json_array_append_new(functions, object);
    }
    return NULL;
}

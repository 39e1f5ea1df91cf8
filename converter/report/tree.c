/* The call tree, pruned to its heaviest nodes. */
#include <math.h>

#include "converter/report/graph.h"
#include "converter/report/questions.h"

#define USUAL_SMALLEST_SHARE 0.005
#define FIGURES_WIDTH 27
#define NAME_ROOM 30
#define DEEPEST_INDENT 200

/* In the order in which they are shown. It does not recurse, since a stack may be very deep. */
static void list_nodes(const struct call_graph *graph, double smallest, call_node_list *nodes)
{
    AUTO_VEC call_node_list waiting = {0};
    AUTO_VEC call_node_list children = {0};
    for (struct call_node node = graph_top(graph);; node = waiting.items[--waiting.count]) {
        if (node.depth)
            vec_push(nodes, node);
        graph_children(graph, node, &children);
        for (size_t i = children.count; i--;)
            if (fabs((double)children.items[i].weight) >= smallest)
                vec_push(&waiting, children.items[i]);
        if (!waiting.count)
            return;
    }
}

/* A parent always comes before its child, so any leading part is still a tree. */
static int compare_importance(const void *first, const void *second)
{
    const struct call_node *a = first, *b = second;
    const int orders[] = {COMPARE(b->weight, a->weight), COMPARE(a->depth, b->depth),
                          COMPARE(a->first, b->first)};
    return orders[0] ? orders[0] : orders[1] ? orders[1] : orders[2];
}

/* Returns the weight of the lightest that stays. */
static double prune(call_node_list *nodes, size_t limit)
{
    AUTO_VEC call_node_list ranked = {0};
    vec_append(&ranked, nodes->items, nodes->count);
    vec_sort(&ranked, compare_importance);
    size_t kept = 0;
    vec_each (node, nodes)
        if (compare_importance(node, &ranked.items[limit - 1]) <= 0)
            nodes->items[kept++] = *node;
    nodes->count = kept;
    return (double)ranked.items[limit - 1].weight;
}

static void write_node(const struct profile_view *view, const struct table_options *options,
                       const struct call_node *node, struct output *output)
{
    const size_t columns = options->screen.columns;
    const size_t room = columns
                            ? MAX_OF(columns, FIGURES_WIDTH + NAME_ROOM) - FIGURES_WIDTH - NAME_ROOM
                            : DEEPEST_INDENT;
    const size_t indent = 2 * (size_t)(node->depth - 1);
    const bool is_from_leaves = options->order == TOP_BY_SELF;
    const int64_t self = !is_from_leaves ? node->own_weight : node->depth == 1 ? node->weight : 0;
    AUTO_VEC byte_buffer line = {0};
    buffer_printf(&line, "%6.2f%%  %8s  ", percent_of((double)node->weight, view->magnitude),
                  measure_amount(&view->measure, node->weight).text);
    if (self)
        buffer_printf(&line, "%6.2f%%  ", percent_of((double)self, view->magnitude));
    buffer_printf(&line, "%*s", (int)(MIN_OF(indent, room) + (self ? 0 : strlen("100.00%  "))), "");
    if (indent > room)
        buffer_printf(&line, "(%u) ", node->depth);
    const struct code_function *function = &view->code->functions.items[node->function];
    screen_row(&options->screen, output, function->kind == FUNCTION_NAMED ? TONE_PLAIN : TONE_FAINT,
               buffer_text(&line), code_text(view->code, function->name));
}

struct error *tree_write(const struct profile_view *view, const struct table_options *options,
                         struct output *output)
{
    const struct screen *screen = &options->screen;
    const bool is_from_leaves = options->order == TOP_BY_SELF;
    TRY(view_require_positive(view, "a tree"));
    SCOPED(graph_deinit) struct call_graph graph = graph_of(view, is_from_leaves);
    const size_t limit = options->limit ? options->limit : SIZE_MAX;
    double smallest =
        view->magnitude * (limit == SIZE_MAX && options->limit ? 0
                           : options->limit ? fmin(USUAL_SMALLEST_SHARE, 0.01 / (double)limit)
                                            : USUAL_SMALLEST_SHARE);
    AUTO_VEC call_node_list nodes = {0};
    list_nodes(&graph, smallest, &nodes);
    if (nodes.count > limit)
        smallest = prune(&nodes, limit);

    top_write_summary(view, screen, output);
    output_print(output, "\n");
    screen_row(screen, output, TONE_HEADING, " Total%     Total    Self%  ",
               is_from_leaves ? "Function, then its callers" : "Function, then its callees");
    vec_each (node, &nodes)
        write_node(view, options, node, output);
    if (smallest > 0)
        screen_paragraph(
            screen, output,
            "Calls under %.2g%% are left out; --limit 0 shows all, and --sort %s starts at the %s.",
            percent_of(smallest, view->magnitude), is_from_leaves ? "total" : "self",
            is_from_leaves ? "roots" : "leaves");
    return NULL;
}

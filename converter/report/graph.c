#include "converter/report/graph.h"

#include <math.h>

#include "lib/base/map.h"

struct call_graph graph_of_steps(const struct profile_view *view, const uint32_t *step_of_frame,
                                 bool is_from_leaves)
{
    struct call_graph graph = {view};
    AUTO_VEC code_frame_list frames = {0};
    AUTO_VEC VEC(uint32_t) steps = {0};
    vec_each (sample, &view->profile->samples) {
        if (!view_weight(view, sample))
            continue;
        view_frames(view, sample, &frames);
        vec_reserve(&steps, frames.count);
        for (size_t i = 0; i < frames.count; i++)
            steps.items[is_from_leaves ? i : frames.count - 1 - i] = step_of_frame[frames.items[i]];
        path_set_add(&graph.stacks, steps.items, frames.count, view_weight(view, sample));
    }
    path_set_sort(&graph.stacks);
    return graph;
}

struct call_graph graph_of(const struct profile_view *view, bool is_from_leaves)
{
    const struct code_index *code = view->code;
    AUTO_FREE uint32_t *functions = xcalloc(code->frames.count, sizeof *functions);
    for (code_frame_id id = 0; id < code->frames.count; id++)
        functions[id] = code->frames.items[id].function;
    return graph_of_steps(view, functions, is_from_leaves);
}

void graph_deinit(struct call_graph *graph)
{
    path_set_deinit(&graph->stacks);
}

struct call_node graph_top(const struct call_graph *graph)
{
    return (struct call_node){.end = graph->stacks.paths.count, .weight = graph->view->all.weight};
}

static int compare_nodes(const void *first, const void *second)
{
    const struct call_node *a = first, *b = second;
    const int order = COMPARE(fabs((double)b->weight), fabs((double)a->weight));
    return order ? order : COMPARE(a->function, b->function);
}

void graph_children(const struct call_graph *graph, struct call_node parent,
                    call_node_list *children)
{
    children->count = 0;
    for (size_t i = parent.first; i < parent.end; i++) {
        const struct call_path *stack = &graph->stacks.paths.items[i];
        if (stack->length == parent.depth)
            continue;
        if (!children->count || vec_last(children)->function != stack->steps[parent.depth])
            vec_push(children, (struct call_node){stack->steps[parent.depth], parent.depth + 1, i});
        struct call_node *child = vec_last(children);
        child->end = i + 1;
        child->weight = value_add(child->weight, stack->weight);
        if (stack->length == child->depth)
            child->own_weight = stack->weight;
    }
    vec_sort(children, compare_nodes);
}

/* A node's `end` follows the last stack that counted for it. */
static void count_neighbour(call_node_list *list, struct map *positions, code_function_id function,
                            size_t stack, int64_t weight)
{
    if (!map_get(positions, function)) {
        vec_push(list, (struct call_node){function});
        map_put(positions, function, (void *)(uintptr_t)list->count);
    }
    struct call_node *node = &list->items[(uintptr_t)map_get(positions, function) - 1];
    if (node->end <= stack)
        node->weight = value_add(node->weight, weight);
    node->end = stack + 1;
}

void graph_neighbours(const struct call_graph *graph, code_function_id function,
                      call_node_list *before, call_node_list *after)
{
    SCOPED(map_deinit) struct map before_positions = {0};
    SCOPED(map_deinit) struct map after_positions = {0};
    before->count = after->count = 0;
    for (size_t i = 0; i < graph->stacks.paths.count; i++) {
        const struct call_path *stack = &graph->stacks.paths.items[i];
        for (uint32_t at = 0; at < stack->length; at++) {
            if (stack->steps[at] != function)
                continue;
            if (at > 0)
                count_neighbour(before, &before_positions, stack->steps[at - 1], i, stack->weight);
            if (at + 1 < stack->length)
                count_neighbour(after, &after_positions, stack->steps[at + 1], i, stack->weight);
        }
    }
    vec_sort(before, compare_nodes);
    vec_sort(after, compare_nodes);
}

/* The call graph: a view's distinct stacks of functions, read as a tree or by neighbours. */
#pragma once

#include "converter/report/paths.h"
#include "converter/report/view.h"

struct call_graph {
    const struct profile_view *view;
    struct path_set
        stacks; /* Sorted, so that the stacks under any node of the tree are together. */
};

/* Its stacks start at their roots, or else at their leaves. */
struct call_graph graph_of(const struct profile_view *view, bool is_from_leaves);
/* The same, with each frame as the number that `step_of_frame` has for it, and not its function. */
struct call_graph graph_of_steps(const struct profile_view *view, const uint32_t *step_of_frame,
                                 bool is_from_leaves);
void graph_deinit(struct call_graph *graph);

/* The stacks that share their first `depth` functions, of which this is the last. */
struct call_node {
    code_function_id function;
    uint32_t depth;
    size_t first, end;
    int64_t weight, own_weight; /* The second is of the stacks that end here. */
};
typedef VEC(struct call_node) call_node_list;

struct call_node graph_top(const struct call_graph *graph);
/* Replaces the list's contents, heaviest first. */
void graph_children(const struct call_graph *graph, struct call_node parent,
                    call_node_list *children);

/*
 * The functions that come directly before one (callers, in a graph from the roots) or after it,
 * heaviest first. Only `function` and `weight` are set, and a stack counts once for each.
 */
void graph_neighbours(const struct call_graph *graph, code_function_id function,
                      call_node_list *before, call_node_list *after);

/*
 * One sample type of one profile, with its stacks in terms of a code index, and summed up.
 *
 * stack_filter.h narrows the profile first, and code.h turns its locations into functions and
 * frames. Every format reads a view: top.h as a table of rows.h, folded.h as stacks, and page.h as
 * a flame graph. questions.h has the tree and a function's neighbours, which read the call graph
 * (graph.h), and the source listing and the timeline. screen.h fits text to a terminal.
 */
#pragma once

#include "converter/report/code.h"
#include "lib/profile/measure.h"

/* What some samples add up to. */
struct weight_sum {
    int64_t weight;
    double count;
    double squares; /* Of each sample's weight, taking the samples of one stack to be alike. */
};

struct function_sums {
    struct weight_sum self, total; /* Recursion counts once. */
};

/* Weights that say how far to trust the rest. All are magnitudes. */
struct view_quality {
    double unnamed_self, self_with_lines;
    double frames, unnamed_frames; /* Of every frame but markers and inlined ones. */
    double truncated, lost;
};

/* A zeroed one is empty. It borrows the profile, the name and the index. */
struct profile_view {
    const struct profile *profile;
    const char *name; /* The input's. */
    struct measure measure;
    struct code_index *code;
    double unfiltered_magnitude; /* Before stacks were chosen by name; 0 if they were not. */
    unsigned jobs;

    struct weight_sum all;  /* Lost samples too. */
    struct weight_sum seen; /* Without them. */
    double magnitude;       /* What shares are of: as in pprof, the sum of absolute values. */
    bool has_negative_values;
    struct view_quality quality;

    VEC(struct function_sums) functions;
    code_frame_list frames; /* Each location's, one after another. */
    uint32_t *first_frame;  /* By location ID; 0 stands for an empty stack. */
};

/* The view's first six fields are set, and the rest are zero. */
MUST_CHECK struct error *view_build(struct profile_view *view);
void view_deinit(struct profile_view *view);

static inline int64_t view_weight(const struct profile_view *view,
                                  const struct pprof_sample *sample)
{
    return profile_values(view->profile, sample)[view->measure.column];
}

/* The sample's weight, with its count. */
struct weight_sum view_sum_of(const struct profile_view *view, const struct pprof_sample *sample);

static inline void weight_sum_add(struct weight_sum *sum, struct weight_sum more)
{
    sum->weight = value_add(sum->weight, more.weight);
    sum->count += more.count;
    sum->squares += more.squares;
}

/* Replaces the list's contents with the sample's frames, leaf first: at least one. */
void view_frames(const struct profile_view *view, const struct pprof_sample *sample,
                 code_frame_list *frames);

/* Zero for a function that only another view has. */
struct function_sums view_sums(const struct profile_view *view, code_function_id function);

/* An error if the view has negative values, which `purpose` cannot use. */
MUST_CHECK struct error *view_require_positive(const struct profile_view *view,
                                               const char *purpose);

static inline double percent_of(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

/* Of the self weight that was not lost. */
double view_named_percent(const struct profile_view *view);

/* Such as "4.06 s cpu in 402 samples". The caller frees both. */
char *view_describe_total(const struct profile_view *view);

/* How much is unnamed, truncated and lost. */
char *view_describe_quality(const struct profile_view *view);

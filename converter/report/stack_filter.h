/* Choosing stacks and frames by name, as pprof's -focus, -ignore and -hide do. */
#pragma once

#include "converter/report/pattern.h"
#include "lib/profile/profile.h"

enum stack_rule {
    FILTER_FOCUS,  /* Keeps the stacks that have a match. */
    FILTER_IGNORE, /* Drops them. */
    FILTER_HIDE,   /* Drops the frames that match, and a stack that then has none. */
    STACK_RULE_COUNT,
};

/* A pattern is tried on a frame's function, source file and binary. */
struct stack_filter {
    struct pattern patterns[STACK_RULE_COUNT];
    bool has_matched[STACK_RULE_COUNT];
    uint8_t *of_location; /* The rules that each one matches, once they are judged. */
};

void stack_filter_apply(struct stack_filter *filter, struct profile *profile);

/* The same in two steps, for stacks that the profile does not hold. The second may shorten one. */
void stack_filter_judge(struct stack_filter *filter, struct profile *profile);
bool stack_filter_keeps(const struct stack_filter *filter, struct pprof_sample *sample);

void stack_filter_deinit(struct stack_filter *filter);

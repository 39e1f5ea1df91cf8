#include "cmd/steps/narrowing.h"

#include <math.h>

#include "cmd/cli/flags.h"
#include "cmd/steps/input.h"

static const struct flag flag_focus = {
    "focus", 0, "RE", "keep only the stacks with a function, file or binary that matches"};
static const struct flag flag_ignore = {"ignore", 0, "RE", "drop the stacks with one that matches"};
static const struct flag flag_hide = {"hide", 0, "RE",
                                      "drop the frames that match, and keep their stacks"};

/* In the order of enum stack_rule. */
const struct flag *const narrowing_flags[] = {&flag_focus, &flag_ignore, &flag_hide, NULL};

static double magnitude_of(const struct profile_view *view)
{
    double sum = 0;
    vec_each (sample, &view->profile->samples)
        sum += fabs((double)view_weight(view, sample));
    return sum;
}

/* Returns whether any pattern was given. */
static bool read_patterns(const struct invocation *invocation, struct stack_filter *filter)
{
    bool is_wanted = false;
    for (unsigned rule = 0; rule < STACK_RULE_COUNT; rule++) {
        const char *text = flag_value(invocation, narrowing_flags[rule], "");
        filter->patterns[rule] = pattern_of(narrowing_flags[rule]->name, *text ? text : NULL);
        is_wanted |= *text != '\0';
    }
    return is_wanted;
}

static struct error *check_matches(const struct invocation *invocation,
                                   const struct stack_filter *filter, const char *name)
{
    for (unsigned rule = 0; rule < STACK_RULE_COUNT; rule++) {
        const struct pattern *pattern = &filter->patterns[rule];
        if (!pattern->text || filter->has_matched[rule])
            continue;
        TRY(pattern_check(pattern));
        console_warn(invocation->console, "--%s '%s' matches nothing in %s", pattern->flag,
                     pattern->text, name);
    }
    return NULL;
}

struct error *narrowing_apply(const struct invocation *invocation, struct profile *profile,
                              struct profile_view *view)
{
    SCOPED(stack_filter_deinit) struct stack_filter filter = {0};
    if (!read_patterns(invocation, &filter))
        return NULL;
    view->unfiltered_magnitude = magnitude_of(view);
    stack_filter_apply(&filter, profile);
    TRY(check_matches(invocation, &filter, view->name));
    if (profile->samples.count || flag_given(invocation, &flag_allow_empty))
        return NULL;
    return error_hint(error_new(ERROR_INPUT, "the filters leave no stacks in %s", view->name),
                      "--allow-empty accepts this");
}

struct error *narrowing_judge(const struct invocation *invocation, struct profile *profile,
                              const char *name, struct stack_filter *filter)
{
    if (!read_patterns(invocation, filter))
        return NULL;
    stack_filter_judge(filter, profile);
    return check_matches(invocation, filter, name);
}

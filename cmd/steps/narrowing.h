/* --focus, --ignore and --hide. They go by names, so they come after naming.h. */
#pragma once

#include "cmd/cli/command.h"
#include "converter/report/stack_filter.h"
#include "converter/report/view.h"

extern const struct flag *const narrowing_flags[];

/*
 * Filters the profile of a view that is yet to be built, and notes in the view what the whole was.
 * Warns of a pattern that matches nothing. It is an error if no stack is left.
 */
MUST_CHECK struct error *narrowing_apply(const struct invocation *invocation,
                                         struct profile *profile, struct profile_view *view);

/* For stacks that come one by one. The filter starts zeroed, and stays unjudged if it is empty. */
MUST_CHECK struct error *narrowing_judge(const struct invocation *invocation,
                                         struct profile *profile, const char *name,
                                         struct stack_filter *filter);

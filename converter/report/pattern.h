/* What the user gives to pick functions: a POSIX extended expression, or a whole name as shown. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "lib/base/error.h"
#include "lib/profile/profile.h"

/* A zeroed one is absent, and matches nothing. */
struct pattern {
    const char *flag, *text; /* As typed. */
    regex_t expression;
    bool is_expression; /* If not, it can only be a name, such as "main.(*T).Run". */
};

/* `text` may be NULL. It also takes \d, (?: and a leading (?i), as pprof's users type them. */
struct pattern pattern_of(const char *flag, const char *text);
void pattern_deinit(struct pattern *pattern);

/* If it is the name of one of the profile's functions, such as "operator||", it is then only that.
 */
void pattern_settle(struct pattern *pattern, const struct profile *profile);

bool pattern_matches(const struct pattern *pattern, const char *text);

/* For a pattern that matched nothing: a usage error if that is because it is malformed. */
MUST_CHECK struct error *pattern_check(const struct pattern *pattern);

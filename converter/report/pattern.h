/* What the user gives to pick functions: a POSIX extended expression, or a whole name as shown. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "lib/base/error.h"

/* A zeroed one is absent, and matches nothing. */
struct pattern {
    const char *flag, *text; /* As typed. */
    regex_t expression;
    bool is_expression; /* If not, it can only be a name, such as "main.(*T).Run". */
};

/* `text` may be NULL. It also takes \d, (?: and a leading (?i), as pprof's users type them. */
struct pattern pattern_of(const char *flag, const char *text);
void pattern_deinit(struct pattern *pattern);

bool pattern_matches(const struct pattern *pattern, const char *text);

/* For a pattern that matched nothing: a usage error if that is because it is malformed. */
MUST_CHECK struct error *pattern_check(const struct pattern *pattern);

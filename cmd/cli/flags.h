/* Parsing a command line against a command's table, and reading the values. */
#pragma once

#include "cmd/cli/command.h"

extern const struct flag flag_help, flag_quiet, flag_verbose;

/* For the commands that list it. It sets `invocation->jobs`. */
extern const struct flag flag_jobs;

typedef VEC(const struct flag *) flag_list;

/* The command's flags and then the common ones. Declare the result AUTO_VEC. */
flag_list flags_of(const struct command *command);

/* What the flag takes, such as "FILE" or "a|b|c"; "" for a switch. The caller frees it. */
char *flag_describe_value(const struct flag *flag);

/* Fills in an invocation whose command and console are set. `words` follow the command's name. */
MUST_CHECK struct error *flags_parse(struct invocation *invocation, char **words);
void invocation_deinit(struct invocation *invocation);

bool flag_given(const struct invocation *invocation, const struct flag *flag);

/* The last value given, or else `fallback`. */
const char *flag_value(const struct invocation *invocation, const struct flag *flag,
                       const char *fallback);

/* The position of the value among the flag's choices, or else `fallback`. */
int flag_choice(const struct invocation *invocation, const struct flag *flag, int fallback);

/* Appends the pieces of every value given. */
void flag_split(const struct invocation *invocation, const struct flag *flag, char separator,
                text_list *pieces);

/* These leave `*value` alone if the flag was not given. The range includes both ends. */
MUST_CHECK struct error *flag_integer(const struct invocation *invocation, const struct flag *flag,
                                      uint64_t least, uint64_t most, uint64_t *value);
MUST_CHECK struct error *flag_real(const struct invocation *invocation, const struct flag *flag,
                                   double least, double most, double *value);

typedef VEC(uint32_t) pid_list;

/* Appends the process IDs of every value given, between commas or white space. */
MUST_CHECK struct error *flag_pids(const struct invocation *invocation, const struct flag *flag,
                                   pid_list *pids);

/* Of the names offered one by one, the nearest to a mistyped word, if any is near. */
struct suggestion {
    const char *typed;
    const char *name;
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *name);

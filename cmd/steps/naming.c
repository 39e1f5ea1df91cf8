#include "cmd/steps/naming.h"

#include "cmd/cli/flags.h"

#define WELL_NAMED_PERCENT 95

static const struct flag flag_demangle = {"demangle", 0, DEMANGLE_CHOICES,
                                          "how much of a mangled name to show"};
static const struct flag flag_force = {"force", 0, NULL, "also redo frames that have names"};
static const struct flag flag_explain = {"explain", 0, NULL,
                                         "list every file tried, and why it was passed over"};

const struct flag *const naming_flags[] = {&flag_demangle, &flag_force, &flag_explain, NULL};

struct naming_account naming_run(const struct invocation *invocation, struct finder *finder,
                                 struct profile *profile)
{
    struct console *console = invocation->console;
    const struct symbolize_options options = {
        .finder = finder,
        .demangle = (enum demangle_mode)flag_choice(invocation, &flag_demangle, DEMANGLE_DEFAULT),
        .force = flag_given(invocation, &flag_force),
        .jobs = MAX_OF(invocation->jobs, 1),
        .observer = &console->observer,
    };
    const struct naming_account account = symbolize(profile, &options);
    naming_warn(console, finder, &account, flag_given(invocation, &flag_explain));
    return account;
}

void naming_fill_in(const struct invocation *invocation, struct finder *finder,
                    struct profile *profile, const char *name)
{
    SCOPED(account_deinit) struct naming_account account = naming_run(invocation, finder, profile);
    const bool is_detailed = invocation->console->verbosity == VERBOSITY_DETAILED;
    if (account_named_percent(&account) >= (is_detailed ? 100 : WELL_NAMED_PERCENT) &&
        naming_largest_gap(&account) <= 100 - WELL_NAMED_PERCENT)
        return;
    console_say(invocation->console,
                "%s of the frames in %s have names; unnamed are:", naming_share(&account).text,
                name);
    naming_tell_gaps(invocation->console, &account);
}

#include "cmd/cli/fatal.h"
#include "cmd/cli/flags.h"
#include "cmd/cli/help.h"
#include "cmd/commands.h"
#include "cmd/perf_to_profile.h"
#include "lib/base/output.h"

static struct error *print(const char *text)
{
    AUTO(output_destroy) struct output *output = NULL;
    TRY(output_open_text("-", &output));
    output_print(output, text);
    return output_commit(output);
}

static struct error *print_help(const struct command *command)
{
    AUTO_VEC byte_buffer text = {0};
    if (command)
        help_for_command(command, &text);
    else
        help_for_program(&text);
    return print(buffer_text(&text));
}

static struct error *find_command(const char *name, const struct command **found)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct command *const *command = all_commands; *command; command++) {
        if (text_equals((*command)->name, name)) {
            *found = *command;
            return NULL;
        }
        suggestion_offer(&suggestion, (*command)->name);
    }
    if (suggestion.name)
        return error_new(ERROR_USAGE, "unknown command '%s'; did you mean '%s'?", name,
                         suggestion.name);
    return error_new(ERROR_USAGE, "unknown command '%s'", name);
}

static struct error *run_command(struct invocation *invocation, char **words)
{
    TRY(flags_parse(invocation, words));
    if (flag_given(invocation, &flag_help))
        return print_help(invocation->command);
    return invocation->command->run(invocation);
}

static struct error *dispatch(struct invocation *invocation, char **argv)
{
    if (argv[0] && text_equals(path_base_name(argv[0]), command_perf_to_profile.name)) {
        invocation->command = &command_perf_to_profile;
        return run_command(invocation, argv + 1);
    }
    const char *first = argv[0] ? argv[1] : NULL;
    if (!first)
        return error_new(ERROR_USAGE, "a command is needed, such as record, convert or symbolize");
    if (text_equals(first, "--version") || text_equals(first, "-V"))
        return print("perfport " PERFPORT_VERSION "\n");
    if (text_equals(first, "--help") || text_equals(first, "-h") || text_equals(first, "help")) {
        if (argv[2])
            TRY(find_command(argv[2], &invocation->command));
        return print_help(invocation->command);
    }
    TRY(find_command(first, &invocation->command));
    return run_command(invocation, argv + 2);
}

int main(int argc, char **argv)
{
    (void)argc;
    fatal_install();
    struct console console;
    console_init(&console);
    SCOPED(invocation_deinit) struct invocation invocation = {.console = &console};
    AUTO(error_destroy) struct error *error = dispatch(&invocation, argv);
    console_end_progress(&console);
    if (!error)
        return invocation.status;
    AUTO_FREE char *call = help_call_of(invocation.command);
    if (error->kind == ERROR_USAGE && !error->hint)
        error_hint(error, "see '%s --help'", call);
    console_error(&console, error);
    return error->kind == ERROR_USAGE ? STATUS_USAGE : STATUS_FAILED;
}

#include "cmd/cli/help.h"

#include "cmd/cli/flags.h"

#define HELP_COLUMN 27
#define LINE_WIDTH 80

char *help_call_of(const struct command *command)
{
    if (command && command->is_run_by_pprof)
        return xstrdup(command->name);
    return command ? xasprintf("perfport %s", command->name) : xstrdup("perfport");
}

void help_for_program(byte_buffer *text)
{
    buffer_print(text, "Usage: perfport COMMAND [FLAGS] [OPERANDS]\n\n"
                       "Turns Linux CPU recordings into pprof profiles, offline.\n\nCommands:\n");
    for (const struct command *const *command = all_commands; *command; command++)
        buffer_printf(text, "  %-12s %s\n", (*command)->name, (*command)->summary);
    buffer_print(text, "\n'perfport COMMAND --help' lists a command's flags, and 'perfport "
                       "--version'\nprints the version. The manual starts at 'man perfport'.\n");
}

static void print_wrapped(byte_buffer *text, const char *phrase)
{
    SCOPED(text_list_deinit) text_list words = {0};
    text_list_split(&words, phrase, ' ');
    size_t column = HELP_COLUMN;
    vec_each (word, &words) {
        if (column + 1 + strlen(*word) > LINE_WIDTH) {
            buffer_printf(text, "\n%*s", HELP_COLUMN, "");
            column = HELP_COLUMN;
        }
        buffer_printf(text, " %s", *word);
        column += 1 + strlen(*word);
    }
    buffer_print(text, "\n");
}

static void print_flag(byte_buffer *text, const struct flag *flag)
{
    const char letter[] = {'-', flag->letter, ',', '\0'};
    AUTO_FREE char *value = flag_describe_value(flag);
    AUTO_FREE char *usage = xasprintf("  %3s --%s%s%s", flag->letter ? letter : "", flag->name,
                                      flag->value ? " " : "", value);
    if (strlen(usage) < HELP_COLUMN)
        buffer_printf(text, "%-*s", HELP_COLUMN, usage);
    else
        buffer_printf(text, "%s\n%*s", usage, HELP_COLUMN, "");
    print_wrapped(text, flag->help);
}

void help_for_command(const struct command *command, byte_buffer *text)
{
    AUTO_FREE char *call = help_call_of(command);
    buffer_printf(text, "Usage: %s [FLAGS]%s%s\n\n%s\nFlags:\n", call,
                  *command->operands ? " " : "", command->operands, command->description);
    AUTO_VEC flag_list flags = flags_of(command);
    vec_each (flag, &flags)
        print_flag(text, *flag);
}

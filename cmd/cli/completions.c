/* Shell completions, made from the same tables as the parser and the help. */
#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "lib/base/output.h"

static bool takes_path(const struct flag *flag)
{
    return strstr(flag->value, "FILE") || strstr(flag->value, "DIR") || strstr(flag->value, "PATH");
}

/* The flag's choices with spaces between, or "". The caller frees it. */
static char *choices_of(const struct flag *flag)
{
    AUTO_FREE char *value = flag_describe_value(flag);
    char *choices = xstrdup(strchr(value, '|') ? value : "");
    for (char *bar = choices; (bar = strchr(bar, '|'));)
        *bar = ' ';
    return choices;
}

/* Without the characters that some shell would need quoted. The caller frees it. */
static char *plain(const char *phrase)
{
    char *text = xstrdup(phrase), *end = text;
    for (; *phrase; phrase++)
        if (!strchr("'\\[]", *phrase))
            *end++ = *phrase;
    *end = '\0';
    return text;
}

static void write_bash_command(struct output *output, const struct command *command)
{
    AUTO_VEC flag_list flags = flags_of(command);
    output_printf(output, "    %s)\n        case $previous in\n", command->name);
    vec_each (each, &flags) {
        const struct flag *flag = *each;
        if (!flag->value)
            continue;
        AUTO_FREE char *choices = choices_of(flag);
        output_printf(output, "        --%s", flag->name);
        if (flag->letter)
            output_printf(output, " | -%c", flag->letter);
        output_printf(output, ") words='%s' ;;\n", choices);
    }
    output_print(output, "        *) [[ $current == -* ]] && words='");
    vec_each (flag, &flags)
        output_printf(output, " --%s", (*flag)->name);
    output_print(output, "' ;;\n        esac\n        ;;\n");
}

static void write_bash(struct output *output)
{
    output_print(output, "# shellcheck shell=bash\n_perfport() {\n"
                         "    local current=${COMP_WORDS[COMP_CWORD]} words=\n"
                         "    local previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
                         "    # Bash splits --flag=value into three words.\n"
                         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                         "    [[ $current == = ]] && current=\n"
                         "    case ${COMP_WORDS[1]} in\n");
    for (const struct command *const *command = all_commands; *command; command++)
        write_bash_command(output, *command);
    output_print(output, "    esac\n    ((COMP_CWORD == 1)) && words='--help --version");
    for (const struct command *const *command = all_commands; *command; command++)
        output_printf(output, " %s", (*command)->name);
    output_print(output, "'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
                         "}\ncomplete -o default -F _perfport perfport\n");
}

static void write_zsh_flag(struct output *output, const struct flag *flag)
{
    AUTO_FREE char *help = plain(flag->help);
    AUTO_FREE char *choices = flag->value ? choices_of(flag) : NULL;
    AUTO_FREE char *value = !choices           ? xstrdup("")
                            : *choices         ? xasprintf(":value:(%s)", choices)
                            : takes_path(flag) ? xstrdup(":path:_files")
                                               : xstrdup(":value: ");
    output_printf(output, "        '*--%s%s[%s]%s' \\\n", flag->name, choices ? "=" : "", help,
                  value);
    if (flag->letter)
        output_printf(output, "        '*-%c%s[%s]%s' \\\n", flag->letter, choices ? "+" : "", help,
                      value);
}

static void write_zsh(struct output *output)
{
    output_print(output, "#compdef perfport\nif ((CURRENT == 2)); then\n    local -a known=(\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        AUTO_FREE char *summary = plain((*command)->summary);
        output_printf(output, "        '%s:%s'\n", (*command)->name, summary);
    }
    output_print(output, "    )\n    _describe command known\n    return\nfi\n"
                         "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        AUTO_VEC flag_list flags = flags_of(*command);
        output_printf(output, "%s)\n    _arguments -s -S \\\n", (*command)->name);
        vec_each (flag, &flags)
            write_zsh_flag(output, *flag);
        output_printf(output, "        '%s'\n    ;;\n",
                      (*command)->takes_command_line ? "*::command:_normal" : "*:file:_files");
    }
    output_print(output, "esac\n");
}

static void write_fish_flag(struct output *output, const char *command, const struct flag *flag)
{
    AUTO_FREE char *help = plain(flag->help);
    output_printf(output, "complete -c perfport -n '__fish_seen_subcommand_from %s' -l %s", command,
                  flag->name);
    if (flag->letter)
        output_printf(output, " -s %c", flag->letter);
    if (flag->value) {
        AUTO_FREE char *choices = choices_of(flag);
        output_printf(output, takes_path(flag) ? " -r -a '%s'" : " -x -a '%s'", choices);
    }
    output_printf(output, " -d '%s'\n", help);
}

static void write_fish(struct output *output)
{
    for (const struct command *const *command = all_commands; *command; command++) {
        AUTO_FREE char *summary = plain((*command)->summary);
        output_printf(output, "complete -c perfport -n __fish_use_subcommand -f -a %s -d '%s'\n",
                      (*command)->name, summary);
        AUTO_VEC flag_list flags = flags_of(*command);
        vec_each (flag, &flags)
            write_fish_flag(output, (*command)->name, *flag);
    }
}

static struct error *run(struct invocation *invocation)
{
    static const struct {
        const char *name;
        void (*write)(struct output *output);
    } shells[] = {{"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        if (!text_equals(shells[i].name, invocation->operands.items[0]))
            continue;
        AUTO(output_destroy) struct output *output = NULL;
        TRY(output_open_text("-", &output));
        shells[i].write(output);
        return output_commit(output);
    }
    return error_new(ERROR_USAGE, "the shell is bash, zsh or fish, not '%s'",
                     invocation->operands.items[0]);
}

const struct command command_completions = {
    .name = "completions",
    .summary = "print the completions for bash, zsh or fish",
    .operands = "SHELL",
    .description =
        "Prints the script that completes perfport's commands and flags in bash, zsh or\n"
        "fish. An installed perfport already has all three in place.\n\n"
        "Example:\n"
        "  source <(perfport completions bash)\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};

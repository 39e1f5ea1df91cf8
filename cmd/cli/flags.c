#include "cmd/cli/flags.h"

#include <inttypes.h>

#include "cmd/cli/other_tools.h"
#include "lib/base/parallel.h"

#define MOST_JOBS 256
#define LONGEST_SUGGESTED 32
#define MOST_TYPOS 2

const struct flag flag_help = {"help", 'h', NULL, "show this help"};
const struct flag flag_quiet = {"quiet", 'q', NULL, "print only warnings and errors"};
const struct flag flag_verbose = {"verbose", 'v', NULL, "print more detail"};
const struct flag flag_jobs = {"jobs", 'j', "N", "use up to N threads (default: one per core)"};

flag_list flags_of(const struct command *command)
{
    flag_list flags = {0};
    for (const struct flag *const *const *list = command->flag_lists; list && *list; list++)
        for (const struct flag *const *flag = *list; *flag; flag++)
            vec_push(&flags, *flag);
    vec_push(&flags, &flag_quiet);
    vec_push(&flags, &flag_verbose);
    vec_push(&flags, &flag_help);
    return flags;
}

static size_t edit_distance(const char *a, const char *b)
{
    const size_t length = strnlen(b, LONGEST_SUGGESTED);
    size_t row[LONGEST_SUGGESTED + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (*a != b[j - 1]);
            const size_t shifted = MIN_OF(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN_OF(replaced, shifted);
        }
    }
    return row[length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    const char *typed = suggestion->typed;
    const size_t distance =
        *typed && text_starts_with(name, typed) ? 1 : edit_distance(typed, name);
    if (distance <= MOST_TYPOS && (!suggestion->name || distance < suggestion->distance)) {
        suggestion->name = name;
        suggestion->distance = distance;
    }
}

char *flag_describe_value(const struct flag *flag)
{
    if (!flag->choice_at)
        return xstrdup(flag->value ? flag->value : "");
    byte_buffer choices = {0};
    for (size_t i = 0; flag->choice_at(i); i++)
        buffer_printf(&choices, "%s%s", i ? "|" : "", flag->choice_at(i));
    return buffer_take_text(&choices);
}

static int choice_position(const struct flag *flag, const char *value)
{
    SCOPED(text_list_deinit) text_list choices = {0};
    AUTO_FREE char *described = flag_describe_value(flag);
    text_list_split(&choices, described, '|');
    for (size_t i = 0; i < choices.count; i++)
        if (text_equals(choices.items[i], value))
            return (int)i;
    return -1;
}

/* `attached` is what followed the flag in its own word, or NULL. */
static struct error *accept_flag(struct invocation *invocation, const struct flag *flag,
                                 const char *attached, char ***words)
{
    AUTO_FREE char *described = flag_describe_value(flag);
    const char *value = attached;
    if (flag->value && !value && **words)
        value = *(*words)++;
    if (flag->value && !value)
        return error_new(ERROR_USAGE, "--%s needs a value: %s", flag->name, described);
    if (!flag->value && value)
        return error_new(ERROR_USAGE, "--%s takes no value", flag->name);
    if (value && strchr(described, '|') && choice_position(flag, value) < 0)
        return error_new(ERROR_USAGE, "--%s takes %s, not '%s'", flag->name, described, value);
    vec_push(&invocation->flags, (struct given_flag){flag, value});
    for (uint64_t number;
         flag->takes_more_numbers && **words && text_parse_decimal(**words, &number);)
        vec_push(&invocation->flags, (struct given_flag){flag, *(*words)++});
    return NULL;
}

/* NULL unless the flag is perf's or pprof's. */
static struct error *refuse_foreign(const struct invocation *invocation, const char *dashes,
                                    const char *name)
{
    const char *advice = other_tools_advice(invocation->command, name);
    return advice ? error_new(ERROR_USAGE, "unknown flag %s%s: %s", dashes, name, advice) : NULL;
}

/* pprof's long flags have one dash, and would pass for letters: -output for -o utput. */
static struct error *refuse_one_dash(const struct invocation *invocation, const flag_list *known,
                                     const char *word)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
    vec_each (flag, known)
        if (text_equals((*flag)->name, name))
            return error_new(ERROR_USAGE, "unknown flag -%s; did you mean --%s?", name, name);
    return strlen(name) > 1 ? refuse_foreign(invocation, "-", name) : NULL;
}

static struct error *parse_long(struct invocation *invocation, const flag_list *known,
                                const char *word, char ***words)
{
    const char *equals = strchr(word, '=');
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
    struct suggestion suggestion = {.typed = name};
    vec_each (flag, known) {
        if (text_equals((*flag)->name, name))
            return accept_flag(invocation, *flag, equals ? equals + 1 : NULL, words);
        suggestion_offer(&suggestion, (*flag)->name);
    }
    TRY(refuse_foreign(invocation, "--", name));
    if (suggestion.name)
        return error_new(ERROR_USAGE, "unknown flag --%s; did you mean --%s?", name,
                         suggestion.name);
    return error_new(ERROR_USAGE, "unknown flag --%s", name);
}

static const struct flag *flag_with_letter(const flag_list *known, char letter)
{
    vec_each (flag, known)
        if ((*flag)->letter == letter)
            return *flag;
    return NULL;
}

static struct error *parse_letters(struct invocation *invocation, const flag_list *known,
                                   const char *letters, char ***words)
{
    TRY(refuse_one_dash(invocation, known, letters));
    for (; *letters; letters++) {
        const struct flag *flag = flag_with_letter(known, *letters);
        if (!flag) {
            TRY(refuse_foreign(invocation, "-", (const char[]){*letters, '\0'}));
            return error_new(ERROR_USAGE, "unknown flag -%c", *letters);
        }
        if (flag->value)
            return accept_flag(invocation, flag, letters[1] ? letters + 1 : NULL, words);
        TRY(accept_flag(invocation, flag, NULL, words));
    }
    return NULL;
}

static struct error *parse_words(struct invocation *invocation, char **words)
{
    AUTO_VEC flag_list known = flags_of(invocation->command);
    for (bool flags_ended = false; *words;) {
        char *word = *words++;
        if (flags_ended || word[0] != '-' || word[1] == '\0') {
            vec_push(&invocation->operands, word);
            flags_ended |= invocation->command->takes_command_line;
        } else if (text_equals(word, "--")) {
            flags_ended = true;
        } else if (word[1] == '-') {
            TRY(parse_long(invocation, &known, word + 2, &words));
        } else {
            TRY(parse_letters(invocation, &known, word + 1, &words));
        }
    }
    vec_reserve(&invocation->operands, 1);
    invocation->operands.items[invocation->operands.count] = NULL;
    return NULL;
}

static struct error *add_default_operand(struct invocation *invocation)
{
    const char *path = invocation->command->default_operand();
    if (!path)
        return error_new(ERROR_USAGE,
                         "%s needs INPUT, as there is no perfport.data or perf.data here",
                         invocation->command->name);
    invocation->default_operand = xstrdup(path);
    vec_push(&invocation->operands, invocation->default_operand);
    vec_push(&invocation->operands, NULL);
    invocation->operands.count--;
    return NULL;
}

struct error *flags_parse(struct invocation *invocation, char **words)
{
    const struct command *command = invocation->command;
    TRY(parse_words(invocation, words));
    if (flag_given(invocation, &flag_help))
        return NULL;
    if (!invocation->operands.count && command->default_operand)
        TRY(add_default_operand(invocation));
    if (invocation->operands.count < command->least_operands)
        return error_new(ERROR_USAGE, "%s needs %s", command->name, command->operands);
    if (invocation->operands.count > command->most_operands)
        return error_new(ERROR_USAGE, "unexpected operand '%s'",
                         invocation->operands.items[command->most_operands]);
    if (flag_given(invocation, &flag_verbose))
        invocation->console->verbosity = VERBOSITY_DETAILED;
    else if (flag_given(invocation, &flag_quiet))
        invocation->console->verbosity = VERBOSITY_QUIET;
    uint64_t jobs = parallel_default_jobs();
    TRY(flag_integer(invocation, &flag_jobs, 1, MOST_JOBS, &jobs));
    invocation->jobs = (unsigned)jobs;
    return budget_read(&invocation->budget);
}

void invocation_deinit(struct invocation *invocation)
{
    vec_free(&invocation->flags);
    vec_free(&invocation->operands);
    free(invocation->default_operand);
}

bool flag_given(const struct invocation *invocation, const struct flag *flag)
{
    vec_each (given, &invocation->flags)
        if (given->flag == flag)
            return true;
    return false;
}

const char *flag_value(const struct invocation *invocation, const struct flag *flag,
                       const char *fallback)
{
    vec_each (given, &invocation->flags)
        if (given->flag == flag)
            fallback = given->value;
    return fallback;
}

int flag_choice(const struct invocation *invocation, const struct flag *flag, int fallback)
{
    const char *value = flag_value(invocation, flag, NULL);
    return value ? choice_position(flag, value) : fallback;
}

void flag_split(const struct invocation *invocation, const struct flag *flag, char separator,
                text_list *pieces)
{
    vec_each (given, &invocation->flags)
        if (given->flag == flag)
            text_list_split(pieces, given->value, separator);
}

struct error *flag_integer(const struct invocation *invocation, const struct flag *flag,
                           uint64_t least, uint64_t most, uint64_t *value)
{
    const char *text = flag_value(invocation, flag, NULL);
    if (text && (!text_parse_decimal(text, value) || *value < least || *value > most))
        return error_new(ERROR_USAGE,
                         "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                         flag->name, least, most, text);
    return NULL;
}

struct error *flag_real(const struct invocation *invocation, const struct flag *flag, double least,
                        double most, double *value)
{
    const char *text = flag_value(invocation, flag, NULL);
    if (!text)
        return NULL;
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end || !(*value >= least && *value <= most))
        return error_new(ERROR_USAGE, "--%s takes a number from %g to %g, not '%s'", flag->name,
                         least, most, text);
    return NULL;
}

struct error *flag_pids(const struct invocation *invocation, const struct flag *flag,
                        pid_list *pids)
{
    SCOPED(text_list_deinit) text_list pieces = {0};
    vec_each (given, &invocation->flags) {
        if (given->flag != flag)
            continue;
        AUTO_FREE char *list = xstrdup(given->value);
        for (char *blank = list; (blank = strpbrk(blank, " \t\r\n"));)
            *blank = ',';
        text_list_split(&pieces, list, ',');
    }
    if (flag_given(invocation, flag) && !pieces.count)
        return error_new(ERROR_USAGE, "--%s needs at least one process ID", flag->name);
    vec_each (piece, &pieces) {
        uint64_t pid;
        if (!text_parse_decimal(*piece, &pid) || pid > INT32_MAX)
            return error_new(ERROR_USAGE, "--%s takes process IDs, not '%s'", flag->name, *piece);
        vec_push(pids, (uint32_t)pid);
    }
    return NULL;
}

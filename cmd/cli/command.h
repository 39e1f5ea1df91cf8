/*
 * A subcommand is a table: its flags and help are data, from which completions are made too.
 *
 * Each file in cmd/ defines one. This folder parses its flags (flags.h), prints its help and
 * completions, and owns standard error (console.h). A command composes the steps in cmd/steps, and
 * says how it went through cmd/messages.
 */
#pragma once

#include "cmd/cli/console.h"
#include "lib/base/budget.h"
#include "lib/base/text.h"

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_GATE_NOT_MET = 3,
};

/* A flag is known by its address. */
struct flag {
    const char *name; /* Without the dashes. */
    char letter;      /* Or 0. */
    /*
     * NULL for a switch. Choices are written "a|b|c", and the parser holds the value to them.
     * Shells complete paths for a value with FILE, DIR or PATH in it.
     */
    const char *value;
    const char *help; /* A phrase, with the default if there is one. */
    /* For choices that come from a table: the one at a position, or NULL past the last. */
    const char *(*choice_at)(size_t position);
    /* Numbers that follow the value are values too, as `-p $(pidof app)` gives them. */
    bool takes_more_numbers;
};

struct given_flag {
    const struct flag *flag;
    const char *value;
};

/* One run of a command. */
struct invocation {
    const struct command *command;
    VEC(struct given_flag) flags;
    VEC(char *) operands; /* A NULL follows the last, for exec. */
    char *default_operand;
    struct console *console;
    unsigned jobs;
    struct memory_budget budget;
    int status; /* The exit status if `run` returns no error. */
};

struct command {
    const char *name;
    const char *summary;     /* One phrase, for the list of commands. */
    const char *operands;    /* For the usage line. */
    const char *description; /* For --help, wrapped at 80 columns, with examples. */
    size_t least_operands, most_operands;
    /* Gives the operand if there is none, or NULL if one is then needed. May be NULL. */
    const char *(*default_operand)(void);
    /* The first operand starts another program's command line, whose flags are its own. */
    bool takes_command_line;
    /* pprof runs it, as a program of its own, and has its own ways with the output. */
    bool is_run_by_pprof;
    /* A NULL-terminated list of FLAG_LISTs. -q, -v and -h need not be listed. */
    const struct flag *const *const *flag_lists;
    /* An ERROR_USAGE exits 2, and any other error 1. */
    struct error *(*run)(struct invocation *invocation);
};

#define FLAG_LIST(...) ((const struct flag *const[]){__VA_ARGS__, NULL})
#define FLAG_LISTS(...) ((const struct flag *const *const[]){__VA_ARGS__, NULL})

/* Every command, in the order of the help, and then NULL. */
extern const struct command *const all_commands[];

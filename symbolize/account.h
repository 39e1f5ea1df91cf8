/* What became of each of a profile's binaries, and why. */
#pragma once

#include "lib/base/output.h"
#include "lib/elf/contents.h"
#include "lib/finder/merit.h"
#include "lib/jit/runtimes.h"
#include "lib/profile/binaries.h"
#include "symbolize/reader.h"

enum binary_status {
    BINARY_LINES,
    BINARY_SYMBOLS,
    BINARY_STRIPPED,
    BINARY_NOT_FOUND,
    BINARY_MISMATCH,
    BINARY_UNREADABLE,
};

struct binary_account {
    const struct profile_binary *binary;
    enum binary_status status;
    bool was_sought; /* False if it had all its names, or is not held in any file. */
    struct search_log log;
    const struct jit_runtime *runtime; /* One that the profile maps, or NULL. */

    /* The rest is set if a file was found. */
    char *source; /* The file that gave the names. */
    enum name_source source_kind;
    bool has_code, verified;
    bool has_unfit_mapping; /* The file matched by name, but does not fit every mapping. */
    bool has_other_layout;  /* Some mapping is of code that the file does not have there. */
    const char *obstacle; /* A clause on why addresses could not be placed in the file, or NULL. */
    struct reader_outcome reading;
};

/* It borrows texts from the profile. A zeroed one is empty. */
struct naming_account {
    struct profile_binaries binaries;
    VEC(struct binary_account) rows; /* One for each binary, in the same order. */
};

void account_deinit(struct naming_account *account);

/* Sets the rows' statuses and the named weights, from the profile as it now is. */
void account_settle(struct naming_account *account, const struct profile *profile);

/* From 0 to 100, and below 100 if any weight is unnamed. A profile with no frames has 100. */
double account_named_percent(const struct naming_account *account);

/* As --coverage has it, such as "not-found". */
const char *binary_status_text(enum binary_status status);

void account_write_json(const struct naming_account *account, struct output *output);

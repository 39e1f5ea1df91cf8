/*
 * Naming a profile's frames from binaries.
 *
 * For each binary, placement.h turns addresses into link-time ones, and reader.h names that batch
 * (lookup.h) from Go's table, from dwarf/ or from symbols. account.h keeps what became of each
 * binary, and advice.h explains it. pack/ copies the same files for use elsewhere.
 */
#pragma once

#include "symbolize/account.h"

struct symbolize_options {
    struct finder *finder;
    enum demangle_mode demangle;
    bool force; /* Also redoes the locations that have names. */
    unsigned jobs;
    const struct observer *observer;
};

/* Missing or damaged binaries are an outcome, which the account tells, and never an error. */
struct naming_account symbolize(struct profile *profile, const struct symbolize_options *options);

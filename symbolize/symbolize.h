/* Naming a profile's frames from binaries. */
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

/* What the unit tests share. They run from the top of the tree. */
#pragma once

#include <criterion/criterion.h>
#include <stdint.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/elf/file.h"

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        const struct error *error_ = (call);                                                       \
        cr_assert(!error_, "%s", error_ ? error_->message : "");                                   \
    } while (0)

#define assert_fails_with(call, words)                                                             \
    do {                                                                                           \
        struct error *error_ = (call);                                                             \
        cr_assert(error_ &&strstr(error_->message, words), "expected '%s', got '%s'", words,       \
                  error_ ? error_->message : "success");                                           \
        error_destroy(error_);                                                                     \
    } while (0)

/* The same sequence on every host, for a given first state. */
uint64_t random_below(uint64_t *state, uint64_t limit);

/* A binary under testdata/workload. The caller closes it. */
struct elf_file *open_workload(const char *name);

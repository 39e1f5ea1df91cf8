/*
 * The one error type. A function that can fail returns `struct error *`: NULL on success, else an
 * error that the caller owns. Outputs come last in the parameter list.
 */
#pragma once

#include "lib/base/memory.h"

enum error_kind {
    ERROR_SYSTEM, /* The operating system or a library refused. */
    ERROR_INPUT,  /* A file is damaged, or is not what was asked for. */
    ERROR_LIMIT,  /* Input is past one of the limits in limits.h. */
    ERROR_USAGE,  /* The command line is wrong. */
};

struct error {
    enum error_kind kind;
    int system_code; /* The errno value, or 0. */
    char *message;   /* What failed and on which file: lower case, no full stop. */
    char *hint;      /* What to try, or NULL. */
};

NEVER_NULL struct error *error_new(enum error_kind kind, const char *format, ...) PRINTF_LIKE(2);

/* "MESSAGE: the description of `code`". */
NEVER_NULL struct error *error_system(int code, const char *format, ...) PRINTF_LIKE(2);

/* Puts "CONTEXT: " before the message. Both of these pass NULL through. */
struct error *error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);
struct error *error_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2);

void error_destroy(struct error *error);
DEFINE_AUTO(struct error *, error_destroy)

/* Returns the error from the calling function, if there is one. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *failure_ = (call);                                                           \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

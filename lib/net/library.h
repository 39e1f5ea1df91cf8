/*
 * The network libraries are loaded on first use: they would triple the time that every command
 * takes to start, and neither links statically. A static program does without them.
 */
#pragma once

#include "lib/base/error.h"

struct library_function {
    const char *name;
    size_t offset; /* Of its pointer, in the caller's table. */
};

/* A member of such a table, and the entry that fills it. */
#define LIBRARY_POINTER(function) __typeof__(function) *function
#define LIBRARY_FUNCTION(table_type, function)                                                     \
    {                                                                                              \
#function, offsetof(table_type, function)                                                  \
    }

struct shared_library {
    const char *const *file_names; /* Tried in turn, up to a NULL. */
    const char *package;           /* Debian's name for it. */
    const struct library_function *functions;
    size_t function_count;
};

/* Fills in the table. The library stays loaded. */
MUST_CHECK struct error *library_load(const struct shared_library *library, void *table);

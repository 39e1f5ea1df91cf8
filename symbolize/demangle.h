/* Symbols of C++, Rust, D, Ada, OCaml and Java, as people write them. */
#pragma once

/* pprof's modes, in the order of DEMANGLE_CHOICES. */
enum demangle_mode {
    DEMANGLE_DEFAULT,   /* No parameters or template arguments. */
    DEMANGLE_TEMPLATES, /* No parameters. */
    DEMANGLE_FULL,
    DEMANGLE_NONE,
};
#define DEMANGLE_CHOICES "default|templates|full|none"

/* NULL if the name stays as it is. The caller frees it. */
char *demangle(const char *name, enum demangle_mode mode);

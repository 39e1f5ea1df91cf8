/* Finding the files of a build. The build ID decides; a file's name is only a hint. */
#pragma once

#include "lib/elf/file.h"

/* The search path, and what has been learned about it. cmd/search.h makes one. */
struct finder;

enum binary_purpose {
    PURPOSE_NAMES,  /* Keeps looking until it has DWARF. */
    PURPOSE_UNWIND, /* Keeps looking until it has the code and call frame information. */
};

struct binary_query {
    enum binary_purpose purpose;
    const char *path;         /* On the device. */
    const char *build_id;     /* Or NULL. */
    const char *fallback_id;  /* Or NULL. */
    const char *architecture; /* As `uname -m` has it, or NULL. */
    uint64_t offset, size;    /* The part of the file that was mapped as code. */
};

/* Either may be NULL, and both may be one file. */
struct binary_files {
    struct elf_file *code;  /* Has the loaded segments' contents. */
    struct elf_file *debug; /* The best source of names. */
    bool verified;          /* False for a match by name alone. */
};

/* Finding nothing is an outcome and not an error. */
struct binary_files finder_find(struct finder *finder, const struct binary_query *query);
void binary_files_deinit(struct binary_files *files);

/* The verified files of one binary, each with its place in a store. */
#pragma once

#include "lib/elf/contents.h"
#include "lib/finder/finder.h"
#include "lib/finder/merit.h"

enum file_role {
    ROLE_BINARY,
    ROLE_DEBUG_FILE,
    ROLE_SUPPLEMENT, /* dwz's, which has an ID of its own. */
    ROLE_SPLIT_DWARF,
};

/* Its place is KEY/NAME. Neither can hold a slash or start with a dot, whatever the input says. */
struct build_file {
    struct elf_file *file;
    enum file_role role;
    char *key, *name;
};

/* A zeroed one is empty. */
struct build_files {
    VEC(struct build_file) files;
    enum name_source source; /* The best among them. */
    char *missing;           /* The first dwz or .dwo file that was not found, or NULL. */
};

/* Empty if no file has the binary's ID. A match by name alone is never taken. */
struct build_files build_files_gather(struct finder *finder, const struct binary_query *query);
void build_files_deinit(struct build_files *build);

/* The verified files of one binary, each with its place in a store. */
#pragma once

#include "lib/elf/contents.h"
#include "lib/elf/finder.h"

enum parcel_role {
    PARCEL_BINARY,
    PARCEL_DEBUG_FILE,
    PARCEL_SUPPLEMENT, /* dwz's, which has an ID of its own. */
    PARCEL_SPLIT_DWARF,
};

/* Its place is KEY/NAME. Neither can hold a slash or start with a dot, whatever the input says. */
struct parcel_file {
    struct elf_file *file;
    enum parcel_role role;
    char *key, *name;
};

/* A zeroed one is empty. */
struct parcel {
    VEC(struct parcel_file) files;
    enum name_source source; /* The best among them. */
    char *missing;           /* The first dwz or .dwo file that was not found, or NULL. */
};

/* Empty if no file has the binary's ID. A match by name alone is never taken. */
struct parcel parcel_gather(struct finder *finder, const struct binary_query *query);
void parcel_deinit(struct parcel *parcel);

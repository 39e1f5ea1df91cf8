/* Split DWARF: from a skeleton unit to the real one, in its .dwo file or in a .dwp package. */
#pragma once

#include "lib/finder/finder.h"
#include "symbolize/dwarf/sections.h"

/* Its texts belong to the binary. */
struct skeleton_unit {
    uint64_t id;
    const char *directory, *name;
    uint64_t base_address, address_table, range_table;
};

/* False for any other kind of unit. */
bool skeleton_read(Dwarf_Die *unit, struct skeleton_unit *skeleton);

/* Where one binary's split units are. Once it is open, threads may share it. */
struct split_source {
    struct finder *finder;
    const struct binary_files *files;
    const struct debug_sections *sections; /* The binary's own. */
    struct elf_file *package;              /* Or NULL. */
    struct debug_sections package_sections;
    struct cursor package_index;
};

/* Sets the package, if one is found that holds any of these units. */
void split_source_find_package(struct split_source *source, const struct skeleton_unit *skeletons,
                               size_t count, struct search_log *log);
void split_source_deinit(struct split_source *source);

struct split_unit {
    struct elf_file *file; /* The .dwo file; NULL for a unit in the package. */
    struct dwarf_image image;
    Dwarf_Die entry;
};

/* Fills in a zeroed unit. False if nothing has the skeleton's ID. */
bool split_unit_open(const struct split_source *source, const struct skeleton_unit *skeleton,
                     struct search_log *log, struct split_unit *unit);
void split_unit_deinit(struct split_unit *unit);

/* `name` is the unit's .dwo file, which was not found if `file` is NULL; or NULL for a package. */
typedef void split_file_visitor(void *context, struct elf_file *file, uint64_t id,
                                const char *name);

/* Visits the files that hold all of a binary's split units, sampled or not. */
void split_files_visit(struct finder *finder, const struct binary_files *files,
                       split_file_visitor *visit, void *context);

/* From a profile's binaries to the finder's queries, and from its addresses to a file's. */
#pragma once

#include "lib/finder/finder.h"
#include "lib/profile/binaries.h"

/* Whether a file could name the binary's frames. No file holds generated code. */
bool binary_is_findable(const struct profile_binary *binary);

/* It borrows from the profile and the binary. */
struct binary_query binary_query_of(const struct profile *profile,
                                    const struct profile_binary *binary);

/* How one binary's run-time addresses become link-time ones. */
struct address_placement {
    enum code_kind kind;
    const struct elf_file *layout;
    bool is_verified;
    /* For the kernel, the link-time address of the symbol in its mapping's name. */
    uint64_t anchor;
};

/* Returns why the files cannot be placed, as a constant clause, or NULL. */
const char *placement_init(struct address_placement *placement, const struct profile *profile,
                           const struct profile_binary *binary, const struct binary_files *files);

/* With no ID, one path may stand for several builds, as in two containers. Each has its mappings.
 */
bool placement_fits(const struct address_placement *placement, const struct pprof_mapping *mapping);

/* False if the mapping is of code that a tool added or resized after the files were made. */
bool placement_knows_layout(const struct address_placement *placement,
                            const struct pprof_mapping *mapping);

/* False for an address outside the file. */
bool placement_address(const struct address_placement *placement,
                       const struct pprof_mapping *mapping, uint64_t address,
                       uint64_t *link_address);

/* A list of the ELF files in some directories and archives, indexed by build ID and by name. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/observer.h"
#include "lib/base/table.h"
#include "lib/base/vec.h"
#include "lib/elf/file.h"

enum catalog_kind {
    CATALOG_CODE,
    CATALOG_DEBUG,
    CATALOG_SPLIT_UNIT,
    CATALOG_SPLIT_PACKAGE,
    CATALOG_UNREAD, /* A compressed kernel module, or an ELF file that does not open. */
};

struct catalog_entry {
    const char *path;     /* For a member of an archive, "ARCHIVE/MEMBER". */
    const char *build_id; /* Or NULL. */
    enum catalog_kind kind;
    bool is_outside;       /* A symbolic link led to it, from the directory that was given. */
    uint64_t offset, size; /* In the scratch file. The size is 0 for a file of its own. */
};

/* A zeroed catalog is empty. Its entries do not move once it is first searched. */
struct catalog {
    VEC(struct catalog_entry) entries;
    struct table by_build_id, by_name;
    struct arena texts;

    struct map seen_directories;
    size_t files_seen;

    bool has_scratch;
    int scratch; /* Holds the members of archives. It has no name, so nothing is left behind. */
    uint64_t scratch_size;

    bool has_fallback_ids;
    struct table by_fallback_id;
};

void catalog_deinit(struct catalog *catalog);

/* Adds the file if it is ELF, and says whether it is. */
bool catalog_add_file(struct catalog *catalog, struct catalog_entry entry);

/* Both keep what they could read. */
MUST_CHECK struct error *catalog_add_tree(struct catalog *catalog, const char *root,
                                          const struct observer *observer);
MUST_CHECK struct error *catalog_add_archive(struct catalog *catalog, const char *path,
                                             const struct observer *observer);

/* Opens an entry of the catalog or, given only its path, any other file. */
MUST_CHECK struct error *catalog_open(const struct catalog *catalog,
                                      const struct catalog_entry *entry, struct elf_file **file);

typedef VEC(const struct catalog_entry *) catalog_matches;

/* Each appends entries in the order they were added. The caller must still check each file. */
void catalog_find_build_id(const struct catalog *catalog, const char *id, catalog_matches *matches);
void catalog_find_fallback_id(struct catalog *catalog, const char *id, catalog_matches *matches);
void catalog_find_name(const struct catalog *catalog, const char *name, catalog_matches *matches);

/* Only entries that have no build ID. */
void catalog_find_kind(const struct catalog *catalog, enum catalog_kind kind,
                       catalog_matches *matches);

/* A list of the ELF files in some directories and archives, indexed by build ID and by name. */
#pragma once

#include <sys/stat.h>

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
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
    const char *path;     /* For a member of an archive, "ARCHIVE/MEMBER", at any depth. */
    const char *build_id; /* Or NULL. */
    enum catalog_kind kind;
    bool is_outside;       /* A symbolic link led to it, from the directory that was given. */
    uint64_t offset, size; /* In the scratch file. The size is 0 for a file of its own. */
};

/* An archive that was read to its end. */
struct catalog_archive {
    const char *path;
    size_t entry_count;
};

/* A zeroed catalog is empty. Its entries do not move once it is first searched. */
struct catalog {
    VEC(struct catalog_entry) entries;
    struct table by_build_id, by_name;
    struct arena texts;
    VEC(struct catalog_entry) kallsyms; /* Each with its kernel's build ID. */

    struct map seen_directories;
    size_t files_seen;
    VEC(struct catalog_entry) unopened; /* What may be archives, in those directories. */

    VEC(struct catalog_archive) archives;
    unsigned warnings;
    bool has_scratch;
    int scratch; /* Holds the members of archives. It has no name, so nothing is left behind. */
    uint64_t scratch_size;
    uint64_t archive_bytes, copied_bytes;

    bool has_fallback_ids;
    struct table by_fallback_id;
};

void catalog_deinit(struct catalog *catalog);

/* Adds the file if it is ELF, and says whether it is. */
bool catalog_add_file(struct catalog *catalog, struct catalog_entry entry);

/* Adds the file if perf's build-ID cache has a kallsyms at such a path, and says whether so. */
bool catalog_add_kallsyms(struct catalog *catalog, struct catalog_entry entry);

/* Whether a file with this name and these first bytes is worth giving to catalog_add_file. */
bool catalog_may_be_binary(const char *path, struct cursor start);

/* What tells a file or directory from all others, under whichever name. */
static inline uint64_t catalog_file_key(const struct stat *status)
{
    return (uint64_t)status->st_ino ^ ((uint64_t)status->st_dev << 40);
}

struct archive_request {
    const char *path;
    bool was_named;   /* By the user, so that holding no binaries is an error. */
    bool is_outside;  /* As for an entry. */
    struct map *seen; /* Of file keys. No archive is read twice. */
    const struct observer *observer;
};

/* Both keep what they could read. */
MUST_CHECK struct error *catalog_add_tree(struct catalog *catalog, const char *root,
                                          const struct observer *observer);
MUST_CHECK struct error *catalog_add_archive(struct catalog *catalog,
                                             const struct archive_request *request);

/* Takes over an error about an archive, or NULL. After the first few, only -v shows them. */
void catalog_warn(struct catalog *catalog, const struct observer *observer, struct error *error);

/* Appends an entry's bytes, as they are stored. More than `limit` is an error. */
MUST_CHECK struct error *catalog_read(const struct catalog *catalog,
                                      const struct catalog_entry *entry, size_t limit,
                                      byte_buffer *contents);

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

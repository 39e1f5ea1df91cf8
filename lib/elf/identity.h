/* What says that two files are one build. IDs are text, as they are in a profile. */
#pragma once

#include <stdbool.h>

#include "lib/base/pool.h"
#include "lib/elf/file.h"

/* The prefixes of the IDs that stand in for a missing GNU build ID. Both survive `strip`. */
#define FALLBACK_ID_GO "go:"     /* Then Go's own build ID. */
#define FALLBACK_ID_CODE "code:" /* Then a hash of the executable code, in hex. */

/* What perf keeps of a GNU build ID. */
#define PERF_ID_DIGITS 40

/* What a build is known by. At most one of the three is set, and it does not own its text. */
struct binary_id {
    const char *gnu;      /* The GNU build ID, in hex. */
    const char *fallback; /* For a binary that has none. */
    const char *unlike;   /* For one that is not known at all: the ID of a build that it is not. */
};

/* Its GNU build ID or its fallback ID, or NULL. */
static inline const char *binary_id_text(struct binary_id id)
{
    return id.gnu ? id.gnu : id.fallback;
}

/* The other way round. The text may be NULL. */
struct binary_id binary_id_from_text(const char *text);

/* A copy whose text is in the pool, so that equal IDs have equal pointers. "" becomes NULL. */
struct binary_id binary_id_intern(struct string_pool *pool, struct binary_id id);

/* For two IDs from one pool. */
static inline bool binary_id_is_same(struct binary_id a, struct binary_id b)
{
    return a.gnu == b.gnu && a.fallback == b.fallback && a.unlike == b.unlike;
}

/* The file's GNU build ID or, failing that, its fallback ID. It lasts as long as the file. */
struct binary_id binary_id_of_file(struct elf_file *file);

/*
 * Whether a recorded GNU build ID is a file's. Case does not matter. perf keeps 20 bytes, so the
 * recorded one may be padded with zeros to that, or cut to it.
 */
bool build_id_matches(const char *recorded, const char *actual);

/* Whether the text is hex, and of a length that a build ID can have. NULL is not. */
bool build_id_is_valid(const char *id);

/*
 * The hex name of a build in a store or on a server: its GNU build ID, or a hash of any other ID,
 * so that no ID can steer a path or a URL. The caller frees it.
 */
char *identity_key(const char *id);

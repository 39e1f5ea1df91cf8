/* What a profile says beyond pprof's schema: through its comments and its mappings' names. */
#pragma once

#include "lib/elf/identity.h"
#include "lib/profile/profile.h"
#include "lib/space/code_kind.h"

/* Comments of the form KEY:VALUE. */
#define COMMENT_ARCHITECTURE "architecture" /* The device's `uname -m`. */
#define COMMENT_KERNEL_RELEASE "kernel-release"
#define COMMENT_PERF_VERSION "perf-version"
#define COMMENT_PERF_COMMAND "perf-command"
#define COMMENT_SIMPLEPERF_VERSION "simpleperf-version"
/* The tool that gave frames their bare symbols on the device, which symbolizing may improve. */
#define COMMENT_CARRIED_NAMES "carried-names"

/* Sample types in nanoseconds: on a CPU, off it, and both. */
#define TYPE_CPU "cpu"
#define TYPE_OFF_CPU "off_cpu"
#define TYPE_WALL "wall"

/* A label beside those, and its values. A wait that perf or simpleperf recorded has none. */
#define STATE_KEY "state"
#define STATE_RUNNING "running"
#define STATE_SLEEPING "sleeping"
#define STATE_IO "io"
#define STATE_RUNNABLE "runnable"

/* Does nothing if the value is NULL or empty, or the profile has this very comment. */
void profile_add_comment(struct profile *profile, const char *key, const char *value);

/* The value of the first comment with this key, or NULL. */
const char *profile_comment(const struct profile *profile, const char *key);

/*
 * The identity of a binary that has no GNU build ID (lib/elf/identity.h). It is kept in a comment,
 * "binary-id:ID START PATH", since stock pprof would reject any file for it as a build ID. The
 * start address and the path tie it to its mapping, and survive a rewrite by pprof.
 */
void profile_set_fallback_id(struct profile *profile, const struct pprof_mapping *mapping,
                             const char *id);

/* The ID for that comment, or NULL. An `unlike` is "not:ID". The caller frees it. */
char *fallback_id_text(struct binary_id id);

/* An index of those comments. It lasts as long as the profile gains no others. */
struct fallback_ids {
    const struct profile *profile;
    struct table comments;
};
struct fallback_ids fallback_ids_of(const struct profile *profile);
void fallback_ids_deinit(struct fallback_ids *ids);

/*
 * What a mapping's binary is known by, with its text in `pool`. The fallback is
 * FALLBACK_ID_CONFLICT, which no file has, when another tool has merged two builds into the
 * mapping.
 */
struct binary_id binary_id_of_mapping(const struct fallback_ids *ids,
                                      const struct pprof_mapping *mapping,
                                      struct string_pool *pool);
#define FALLBACK_ID_CONFLICT "several-builds"
/* No file has this one either. It is for addresses whose place in the file is not known. */
#define FALLBACK_ID_UNPLACED "unplaced"

/* Whether the ID stands for one build, so that equal IDs mean equal code. */
bool binary_id_is_decisive(struct binary_id id);

/* Whether a comment is one that profile_set_fallback_id writes. */
bool comment_is_fallback_id(const char *comment);

/*
 * Somewhere that packed files go: a store, an archive or a server.
 *
 * build_files.h gathers one binary's files. store.c, archive.c, upload.c and datadog.c are the
 * destinations, and upload_target.h works out the address and the credentials for the last two.
 */
#pragma once

#include "lib/base/output.h"
#include "symbolize/pack/build_files.h"
#include "symbolize/pack/upload_target.h"

/* What has become of the files that a destination was offered. */
struct pack_tally {
    size_t added, upgraded, present;
    uint64_t bytes; /* Of those added and upgraded. */
};

struct pack_destination {
    const struct pack_destination_calls *calls;
    struct pack_tally tally;
};

struct pack_destination_calls {
    struct error *(*put)(struct pack_destination *destination, const struct build_files *build);
    struct error *(*finish)(struct pack_destination *destination); /* Or NULL. */
    void (*destroy)(struct pack_destination *destination);
};

MUST_CHECK static inline struct error *pack_destination_put(struct pack_destination *destination,
                                                            const struct build_files *build)
{
    return destination->calls->put(destination, build);
}

MUST_CHECK static inline struct error *pack_destination_finish(struct pack_destination *destination)
{
    return destination->calls->finish ? destination->calls->finish(destination) : NULL;
}

static inline void pack_destination_destroy(struct pack_destination *destination)
{
    destination->calls->destroy(destination);
}
DEFINE_AUTO(struct pack_destination *, pack_destination_destroy)

/*
 * A directory, made if need be, that other jobs may be filling too. It takes only what is new or
 * better, each file whole or not at all, and follows no link below the directory itself.
 */
MUST_CHECK struct error *store_open(const char *path, struct pack_destination **destination);

enum pack_output_kind {
    PACK_OUTPUT_STORE,
    PACK_OUTPUT_ARCHIVE,
    PACK_OUTPUT_OTHER_ARCHIVE, /* A directory with such a name would surprise whoever copies it. */
};

/* What a path stands for, going by how it ends. "-" is an archive on standard output. */
enum pack_output_kind pack_output_kind_of(const char *path);

/* A .tar.gz with a store's layout. Finishing commits the output, which stays the caller's. */
struct pack_destination *pack_archive_create(struct output *output, unsigned jobs);

/* What it points to must outlast the destination. */
struct upload_options {
    const struct upload_target *target;
    unsigned timeout_seconds;
    const struct observer *observer;
    const char *our_version;
    struct output *dry_run; /* If set, nothing is sent, and each file that would go gets a line. */
};

/* A server or a bucket that takes PUT, in debuginfod's layout under the target's URL. */
MUST_CHECK struct error *upload_open(const struct upload_options *options,
                                     struct pack_destination **destination);

/* Datadog's symbol store, which takes one file for each build. */
MUST_CHECK struct error *datadog_open(const struct upload_options *options,
                                      struct pack_destination **destination);

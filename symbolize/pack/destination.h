/* Somewhere that packed files go: a store, an archive or a server. */
#pragma once

#include "lib/base/output.h"
#include "lib/net/http.h"
#include "symbolize/pack/parcel.h"

/* What has become of the files that a destination was offered. */
struct pack_tally {
    size_t added, upgraded, present;
    uint64_t bytes; /* Of those added and upgraded. */
};

struct destination {
    const struct destination_calls *calls;
    struct pack_tally tally;
};

struct destination_calls {
    struct error *(*put)(struct destination *destination, const struct parcel *parcel);
    struct error *(*finish)(struct destination *destination); /* Or NULL. */
    void (*destroy)(struct destination *destination);
};

MUST_CHECK static inline struct error *destination_put(struct destination *destination,
                                                       const struct parcel *parcel)
{
    return destination->calls->put(destination, parcel);
}

MUST_CHECK static inline struct error *destination_finish(struct destination *destination)
{
    return destination->calls->finish ? destination->calls->finish(destination) : NULL;
}

static inline void destination_destroy(struct destination *destination)
{
    destination->calls->destroy(destination);
}
DEFINE_AUTO(struct destination *, destination_destroy)

/*
 * A directory, made if need be, that other jobs may be filling too. It takes only what is new or
 * better, each file whole or not at all, and follows no link below the directory itself.
 */
MUST_CHECK struct error *store_open(const char *path, struct destination **destination);

/* A .tar.gz with a store's layout. Finishing commits the output, which stays the caller's. */
struct destination *bundle_create(struct output *output, unsigned jobs);

#define UPLOAD_TOKEN_VARIABLE "PERFPORT_UPLOAD_TOKEN"

/*
 * A server that takes PUT, in debuginfod's layout under the origin's URL. With `dry_run` it sends
 * nothing, and writes there a line for each file that would go.
 */
MUST_CHECK struct error *upload_open(const struct http_options *options, struct output *dry_run,
                                     struct destination **destination);

/*
 * Visiting every file in a package, an image or an archive, however they are nested, in one pass.
 * No member's name is ever used as a path on this machine, and no other program is run.
 *
 * Each level is a stream (stream.h). kinds.h tells from a stream's start what it holds, and then
 * reader.h or decompressed.h opens the streams inside it. Apart from all this, tar.h writes.
 */
#pragma once

#include "lib/archive/stream.h"

struct archive_visitor {
    /*
     * Is offered each file before it is opened as an archive. It may peek, and sets `*is_taken` if
     * it reads on. An error ends the walk.
     */
    struct error *(*offer)(void *context, struct archive_stream *file, bool *is_taken);

    /* Says that what came from within this name, as a path, has turned out to be unreliable. */
    void (*retract)(void *context, const char *name);

    /* Takes over an error about a member, after which the walk goes on. */
    void (*complain)(void *context, struct error *error);

    void *context;
    const struct observer *observer; /* For progress. */
};

/*
 * An error means that the rest of the file was not visited. `*has_members` is false if it was only
 * a compressed file.
 */
MUST_CHECK struct error *archive_walk(const char *path, struct file_window file,
                                      const struct archive_visitor *visitor, bool *has_members);

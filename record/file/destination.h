/*
 * Where a recording goes. Unlike other outputs it has its name while it grows, so that it survives
 * a kill; but it takes the name, and moves an earlier recording aside, only once sampling works.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/error.h"
#include "lib/base/observer.h"

struct recording_file {
    int fd;
    const char *name; /* For messages. */
    bool is_stream;   /* Standard output, a FIFO or a device: written straight through. */
    char *path;       /* With links followed. */
    /* Until it is confirmed: where it is, if it has a name yet, and where the two files before it
     * have gone. */
    char *temporary_path, *old_path, *spare_path;
    bool was_overwritten;
};

/* "-" is standard output. Deinitialize it even on failure. */
MUST_CHECK struct error *destination_open(struct recording_file *destination, const char *path);

/* Under that name or another, such as /dev/stdout. */
bool destination_is_standard_output(const struct recording_file *destination);

/* Gives the file its name. What had that name becomes NAME.old. */
MUST_CHECK struct error *destination_publish(struct recording_file *destination);

/* The recording has begun, so what publishing did will not be undone. */
void destination_confirm(struct recording_file *destination);

/* Makes the name last through a power cut. It may block, and any thread may call it. */
void destination_sync_name(const struct recording_file *destination);

/*
 * Before each write: fails unless the file has the `size` bytes that were written. Afterwards, one
 * that was emptied would have its size and header back, and zeros between them.
 */
MUST_CHECK struct error *destination_check_size(struct recording_file *destination, uint64_t size);

/*
 * At the end: makes sure that the name leads to the `size` bytes that were written. If the command
 * has removed or moved the file, this writes it again.
 */
MUST_CHECK struct error *destination_verify(const struct recording_file *destination, uint64_t size,
                                            const struct observer *observer);

/* Unless it was confirmed, removes the file and puts the earlier ones back. */
void destination_deinit(struct recording_file *destination);

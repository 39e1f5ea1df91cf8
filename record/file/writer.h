/*
 * A perf.data file as it grows, or perf's pipe format for a stream. After each flush the file is a
 * whole recording that lacks only its feature sections.
 *
 * destination.h gives the file its name, and features.h has the sections at its end. The records
 * themselves come from lib/perfdata/emit.h.
 */
#pragma once

#include <stdatomic.h>
#include <zstd.h>

#include "record/file/destination.h"
#include "record/file/features.h"
#include "record/worker.h"

struct recording_writer {
    byte_buffer records; /* Append whole records here. */
    struct recording_description description;
    struct recording_file destination;
    uint64_t size; /* What has been written. */

    ZSTD_CCtx *compressor;
    struct worker syncer;
    atomic_bool is_syncing;
    /* The syncer's own, while it runs. */
    bool has_synced_name;
    int sync_failure;
};

/* The writer must not move afterwards. Deinitialize it even on failure. */
MUST_CHECK struct error *writer_init(struct recording_writer *writer, const char *path);
void writer_deinit(struct recording_writer *writer);

/* Writes the header, for the description as it then is. */
MUST_CHECK struct error *writer_begin(struct recording_writer *writer);

/* Writes the records out. Any that follow must not be older than those of the flush before. */
MUST_CHECK struct error *writer_flush(struct recording_writer *writer);

/* Starts putting what was flushed on the disk, unless that is still under way. */
void writer_sync(struct recording_writer *writer);

/* Flushes, adds the features, and waits for the disk. */
MUST_CHECK struct error *writer_finish(struct recording_writer *writer);

/*
 * A recording in any of perf's shapes: a file, a pipe or a directory, compressed or not.
 *
 * header.h reads the file's header into its facts (facts.h) and events (events.h). stream.h cuts
 * each file into records, which stay in shared blocks (chunk.h) while order.h and queue.h put them
 * in time order, and batches.h does all that ahead of the caller. The caller parses a record with
 * sample.h, change.h or record.h. emit.h writes records, format.h has perf's numbers, notes.h has
 * our additions, and simpleperf.h has Android's.
 */
#pragma once

#include "lib/base/source.h"
#include "lib/perfdata/facts.h"

struct recording;

bool recording_starts_here(struct cursor start);

/* The file that holds the header: `path` itself, or a directory's "data". The caller frees it. */
char *recording_header_path(const char *path);

/*
 * The source is unread, and outlives the recording. `path` is what the user named, which leads to
 * the other files of a directory; it may be NULL.
 */
MUST_CHECK struct error *recording_open(struct source *source, const char *path,
                                        struct recording **recording);

const char *recording_name(const struct recording *recording);

/* The copy of /proc/kallsyms that perf record --kcore put in the directory, or NULL. */
const char *recording_kallsyms_path(const struct recording *recording);

/* A pipe's facts grow as it is read. */
const struct recording_facts *recording_facts(const struct recording *recording);

/* Lets a file be read ahead on another thread. A pipe never is: it could block the thread. */
void recording_allow_thread(struct recording *recording, bool is_allowed);

/* In time order. The record lasts until the next call. */
MUST_CHECK struct error *recording_next(struct recording *recording, struct perf_record *record,
                                        bool *found);

/* A record that will come soon, for prefetching what it will need; or NULL. */
const struct perf_record *recording_peek(const struct recording *recording);

enum recording_ending {
    ENDING_WHOLE,
    ENDING_UNFINISHED,   /* Its writer was killed, or is still at work. */
    ENDING_CUT,          /* Among its records. */
    ENDING_CUT_FEATURES, /* After its records. */
    ENDING_DAMAGED,
};

struct recording_status {
    enum recording_ending ending; /* Known once every record has been read. */
    uint64_t bytes_read;
    uint64_t size; /* 0 for a pipe. */
    uint64_t record_count;
    bool is_out_of_order;
    uint64_t written; /* When its file last changed, in nanoseconds since 1970; 0 if unknown. */
    uint64_t created; /* Likewise, when its file was made. */
};

struct recording_status recording_status(const struct recording *recording);

void recording_destroy(struct recording *recording);
DEFINE_AUTO(struct recording *, recording_destroy)

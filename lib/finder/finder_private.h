/* What the sources that implement finder.h share. */
#pragma once

#include <pthread.h>

#include "lib/finder/catalog.h"
#include "lib/finder/finder.h"

struct finder {
    const struct observer *observer;
    text_list path;
    char *home;
    bool uses_default_directory;

    /* The lock guards the rest. A catalog and `directories` do not change once they are made. */
    pthread_mutex_t lock;
    bool has_read_path, has_scanned, has_unpacked;
    text_list directories;
    struct catalog listed;   /* The binaries and archives that the path names itself. */
    struct catalog scanned;  /* The binaries under its directories. */
    struct catalog unpacked; /* Those in the archives there, which are the slowest to read. */
    struct map seen_archives;
    struct fetcher *fetcher;
};

/* Each does its work once. The first sorts the path into `directories` and `listed`. */
void finder_read_path(struct finder *finder);
struct catalog *finder_scan(struct finder *finder);
struct catalog *finder_unpack(struct finder *finder);

/* Does nothing if the log is NULL. */
void search_log_add(struct search_log *log, const char *path, enum search_verdict verdict,
                    const char *format, ...) PRINTF_LIKE(4);

/* NULL, with the reason logged, unless the entry opens. A bare path needs no catalog. */
struct elf_file *candidate_open(const struct catalog *catalog, const struct catalog_entry *entry,
                                struct search_log *log);

/* The file that a binary with no ID is taken to be, or NULL. The caller closes it. */
struct elf_file *finder_match_by_name(struct finder *finder, const struct binary_query *query);

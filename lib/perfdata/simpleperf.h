/*
 * What Android's simpleperf adds to perf's format: feature sections from 128 up, and record types
 * from 32768 up. carried_names.h has its symbol tables.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/perfdata/carried_names.h"
#include "lib/perfdata/events.h"

/* A zeroed one is that of any other recording. */
struct simpleperf_facts {
    bool is_writer;
    char *version; /* Or NULL. */
    struct carried_names names;
    byte_buffer kallsyms; /* The device's, if it was asked not to pick out the symbols. */
    byte_buffer pieces;   /* Of a record that was too large for one header. */
};

/* Learns the version, the events' names, and whether one of the events marks waits. */
void simpleperf_read_meta_info(struct simpleperf_facts *facts, struct recorded_events *events,
                               struct cursor section);

/* Ignores any record but simpleperf's own. */
MUST_CHECK struct error *simpleperf_read_record(struct simpleperf_facts *facts,
                                                struct recorded_events *events,
                                                const struct perf_record *record);

void simpleperf_facts_deinit(struct simpleperf_facts *facts);

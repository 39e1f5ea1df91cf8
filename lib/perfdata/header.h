/* A recording's header, and the sections that a file-mode one points to. */
#pragma once

#include "lib/perfdata/facts.h"

enum recording_format {
    FORMAT_NONE,
    FORMAT_FILE,
    FORMAT_PIPE,
};

/* Tells from the first bytes. A header cut after its magic number counts as a file's. */
enum recording_format header_format(struct cursor start, bool *big_endian);

struct file_layout {
    uint64_t data_start, data_end;
    /* Where simpleperf lists the tasks that were running before the data began; or both 0. */
    uint64_t prelude_start, prelude_end;
    bool has_features;
    bool is_unfinished; /* Its writer never came back to the header. The data runs to the end. */
    bool is_cut;        /* It ends before its data does. */
    bool lost_features; /* It ends after its data, and before its features do. */
};

/* Reads the events and features of a file-mode recording of `size` bytes. */
MUST_CHECK struct error *header_read_file(int fd, uint64_t size, bool big_endian,
                                          struct recording_facts *facts,
                                          struct file_layout *layout);

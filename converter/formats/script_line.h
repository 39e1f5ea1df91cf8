/*
 * The lines that perf script prints. Any field may be left out with -F, but the order is fixed:
 *
 *     comm pid/tid [cpu] misc date time: period event: trace address symbol+offset (binary)
 *
 * With a call chain, the last three come on lines of their own, each after a tab.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Its texts point into the line, and are "" where it has none. */
struct printed_frame {
    uint64_t address;
    const char *symbol, *binary;
    bool is_inlined;
};

struct script_header {
    const char *comm, *event;
    int64_t pid, tid, cpu;
    uint64_t time, period;
    bool has_pid, has_tid, has_cpu, has_time, has_period;
    char *frame; /* The text of the sample's own frame, or NULL. */
};

/* From -F +srcline, under the frame that it belongs to. */
struct script_source {
    const char *file;
    int64_t line;
    bool is_inlined;
};

bool script_line_has_time(const char *line);
/* Whether its first word could be an address. */
bool script_line_starts_with_address(const char *line);

/* These alter the line, unless they return false. */
bool script_parse_frame(char *line, struct printed_frame *frame);
bool script_parse_source(char *line, struct script_source *source);
/* Any line gives a header, if only of a `comm`. */
void script_parse_header(char *line, struct script_header *header);

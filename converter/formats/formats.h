/*
 * The one table of formats, other than recordings and pprof's own. A command offers the formats
 * whose rows have its writer, and its --format flag, help, completions and choice by extension all
 * follow from that. A row with a reader is an INPUT of every command. To add a format, write its
 * file and add a row in formats.c.
 */
#pragma once

#include "converter/diff/comparison.h"
#include "converter/export/source.h"
#include "converter/formats/foreign.h"
#include "converter/report/top.h"

enum format_use {
    USE_FOR_REPORT,
    USE_FOR_DIFF,
    USE_FOR_EXPORT,
};

struct format {
    const char *name;
    const char *extension; /* With its dot. */
    /* NULL where the format does not serve that command. */
    struct error *(*write_report)(const struct profile_view *view,
                                  const struct table_options *options, struct output *output);
    struct error *(*write_diff)(const struct comparison *comparison,
                                const struct table_options *options, struct output *output);
    struct error *(*write_export)(struct export_source *source, struct output *output);
    bool (*recognize)(const struct input_start *start);
    struct error *(*read)(struct foreign_input *input);
    bool is_table;          /* For people at a terminal. It starts with the summary's facts. */
    bool keeps_all_frames;  /* By default, since programs read it. */
    bool keeps_waits_whole; /* Likewise, with their frames in the kernel. */
    bool has_rows;          /* It takes --by, --peek and --list. */
    bool shows_time;        /* Its report needs the samples' moments (moments.h). */
    bool has_tasks;         /* Its reader applies the filters, and makes labels. */
    bool keeps_all_events;  /* Its export has every event of a recording, unless one is chosen. */
    bool is_binary;
    bool needs_extension; /* Its tool opens no file of another name. */
};

/* The formats for one use, of which the first is the default. NULL past the last. */
const struct format *format_at(enum format_use use, size_t position);
/* The format that a file's extension stands for, or else the default. An export has none. */
const struct format *format_for_path(enum format_use use, const char *path);

/* The format that an input is in, or NULL. */
const struct format *format_of_input(const struct input_start *start);

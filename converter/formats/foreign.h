/* What the readers of other tools' profiles share. Each is a file here, and a row in formats.c. */
#pragma once

#include "converter/convert.h"
#include "lib/base/source.h"

/* The first few kilobytes of an input. */
struct input_start {
    struct cursor bytes;
    text_list lines; /* If it is text: those that are not blank, with their indentation. */
    bool is_all;     /* Nothing follows. */
};

/* It consumes nothing. `start` starts zeroed. */
MUST_CHECK struct error *input_start_read(struct source *source, struct input_start *start);
void input_start_deinit(struct input_start *start);

/* One input being read. The reader fills the profile, which starts empty. */
struct foreign_input {
    struct source *source;
    const struct convert_options *options;
    struct profile *profile;
    uint64_t samples_seen,
        samples;     /* Before and after the filters; 0 if the format has no counts. */
    bool is_damaged; /* Part of it was left out, and a warning has said so. */

    uint64_t skipped_lines, first_skipped_line;
    struct table location_index;
};

void foreign_input_deinit(struct foreign_input *input);

/* For text that may not be UTF-8. */
string_id foreign_string(struct foreign_input *input, const char *text);
/* The equal location that the profile has, or else a new one with a copy of the lines. */
location_id foreign_location(struct foreign_input *input, struct pprof_location wanted);
void foreign_add_type(struct foreign_input *input, const char *type, const char *unit);

/* An error once the profile has outgrown its budget. */
MUST_CHECK struct error *foreign_check_size(const struct foreign_input *input);

/* Counts a line that could not be read. The second warns of them all, as not being `expected`. */
void foreign_skip_line(struct foreign_input *input, uint64_t number);
void foreign_warn_of_skipped(struct foreign_input *input, const char *expected);
void foreign_warn_of_cut(struct foreign_input *input);

/* A "#" alone or before a blank. A name may start with one. */
bool foreign_is_comment(const char *line);

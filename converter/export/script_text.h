/* Samples in the layout of perf script. Each location's lines are formatted once. */
#pragma once

#include "converter/export/source.h"
#include "lib/base/map.h"

struct script_heading {
    const char *name, *event; /* From script_text_word. */
    uint32_t pid, tid, cpu;
    bool has_cpu;
    uint64_t time, period;
};

/* Zeroed but for its first three fields, it is ready. The profile gains no more locations. */
struct script_text {
    const struct profile *profile;
    struct output *output;
    bool is_for_perfview;

    struct printed_location *locations;
    struct arena lines;
    struct printed_mapping *mappings;
    const char **names; /* By the profile's string. */
    struct map words;   /* From the address of a text. */
    byte_buffer pending, scratch;
};

/* A task's or an event's name, fit for a heading. Both texts last as long as `text`. */
const char *script_text_word(struct script_text *text, const char *name);

void script_text_write(struct script_text *text, const struct script_heading *heading,
                       const location_id *stack, size_t depth);

/* It writes what is pending. */
void script_text_deinit(struct script_text *text);

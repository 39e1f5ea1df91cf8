/* Naming a batch of addresses from one build's files: by Go's tables, DWARF, and then symbols. */
#pragma once

#include "symbolize/lookup.h"

/* What the files came to. The texts are the caller's to free. */
struct reader_outcome {
    bool has_inlines;   /* Inlined calls are told apart wherever there are lines. */
    char *damaged_file; /* Or NULL. */
    const char *damage; /* A constant clause about that file. */
    char *missing;      /* The name of a .dwo or dwz file that was not found, or NULL. */
};

struct reader_outcome reader_name(const struct name_request *request);
void reader_outcome_deinit(struct reader_outcome *outcome);

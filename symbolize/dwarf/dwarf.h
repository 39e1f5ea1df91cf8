/* Functions, lines and inlined calls from DWARF. Only the units that are hit are decoded. */
#pragma once

#include "symbolize/lookup.h"

/* What kept DWARF from telling all. The caller frees `missing`. */
struct dwarf_outcome {
    bool is_damaged;
    char *missing; /* The name of a .dwo or dwz file that was not found, or NULL. */
};

struct dwarf_outcome dwarf_name(const struct name_request *request);

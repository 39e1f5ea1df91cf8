/*
 * Functions, lines and inlined calls from DWARF. Only the units that are hit are decoded.
 *
 * units.h sorts the addresses into compilation units (unit.h). For each unit, scopes.h finds the
 * functions and inlined calls, and lines.h the source positions. split.h finds a unit that is in
 * another file, and sections.h hands the bytes to libdw.
 */
#pragma once

#include "symbolize/lookup.h"

/* What kept DWARF from telling all. The caller frees `missing`. */
struct dwarf_outcome {
    bool is_damaged;
    char *missing; /* The name of a .dwo or dwz file that was not found, or NULL. */
};

struct dwarf_outcome dwarf_name(const struct name_request *request);

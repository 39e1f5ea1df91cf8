/* A mapping as /proc/PID/maps spells it. */
#pragma once

#include "lib/perfdata/change.h"

/* False if the line is none. `*path` points into it. */
bool maps_line_parse(const char *line, struct memory_mapping *mapping, const char **path);

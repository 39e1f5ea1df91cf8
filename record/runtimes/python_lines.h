/* CPython's three forms of a table from instructions to lines. */
#pragma once

#include "lib/base/cursor.h"

/* The line of the instruction at `offset`, in bytes, for Python 3.`minor`; or 0. */
uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint64_t offset);

/* The binaries that a process cannot unload: its program, and the libraries that this needs. */
#pragma once

#include "lib/space/space.h"
#include "record/tasks/binary_set.h"

/* The program's path is as the kernel gives it. The result is a set of pointers to binaries. */
struct map resident_binaries(const struct address_space *space, const char *program_path);

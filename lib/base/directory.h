/* Directories, and paths within them. */
#pragma once

#include "lib/base/text.h"

/* The names in a directory, sorted, without "." and "..". Empty if it cannot be read. */
text_list directory_names(const char *path);

/* The two with one slash between them. The caller frees it. */
char *path_join(const char *directory, const char *name);

/* Whether a path is the directory or lies under it, going by the text alone. */
bool path_is_within(const char *path, const char *directory);

/* Whether the file at a path here is the very one that a recording mapped. */
#pragma once

#include "lib/perfdata/change.h"

/*
 * A descriptor for the file, which the caller closes, or -1. `written` is when the recording was,
 * or 0: a file that changed after that keeps its inode, but may be another build.
 */
int local_file_open(const char *path, const struct file_identity *mapped, uint64_t written);

/* Whether another file on the same device took the path between these two times. */
bool local_file_was_replaced(const char *path, const struct file_identity *mapped, uint64_t from,
                             uint64_t to);

/* Whether another file on the same device has the path. */
bool local_file_is_other(const char *path, const struct file_identity *mapped);

/* Whether the very file was last written between these two times. */
bool local_file_was_written(const char *path, const struct file_identity *mapped, uint64_t from,
                            uint64_t to);

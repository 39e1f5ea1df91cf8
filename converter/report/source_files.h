/* Finding and reading a source file. A profile's paths are untrusted. */
#pragma once

#include "lib/base/text.h"

/*
 * The real path of a regular file that lies under one of these folders or the current one, and
 * whose path ends in as much of the recorded one as any does; or NULL. The caller frees it.
 */
char *source_file_find(const char *recorded_path, const text_list *folders);

/* Appends its lines, printable and without tabs. It stops at whatever is not text. */
void source_file_read(const char *path, text_list *lines);

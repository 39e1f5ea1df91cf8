/* The paths at which tools and distributions keep a build's files. Each function appends some. */
#pragma once

#include "lib/base/text.h"

struct sought_file {
    const char *path;           /* On the device; may be "". */
    const text_list *keys;      /* See identity_key. A padded build ID has several. */
    const char *kernel_release; /* Or NULL. */
};

/* Under a directory of the search path: pprof's places, .build-id trees and perf's cache. */
void places_in_directory(const char *directory, const struct sought_file *sought,
                         text_list *places);

/* The part of those that needs no ID. */
void places_by_name(const char *directory, const char *path, text_list *places);

/* On this machine: the recorded path, the system's debug directories and perf's own cache. */
void places_in_system(const char *home, const struct sought_file *sought, text_list *places);

/* Where a build-ID cache of perf's has the kallsyms of the kernel with this key. */
void places_of_kallsyms(const char *directory, const char *key, text_list *places);

/* The other way round: the build ID in such a path, or NULL. The caller frees it. */
char *places_kallsyms_build_id(const char *path);

/* Where a debug link in the file at `owner` may lead, as for gdb. */
void places_of_debug_link(const char *owner, const char *link, const text_list *directories,
                          const char *path, text_list *places);

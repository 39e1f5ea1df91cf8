/*
 * Generated code: code that no ELF file holds, so that only its runtime can name it.
 *
 * This file tells which mappings hold it. formats.h reads the two kinds of list that runtimes
 * write, and table.h says which function of such a list had an address at a given moment. The
 * recorder and the converter use all three alike.
 */
#pragma once

#include <stdbool.h>

/* What a look at the mapped file showed. */
enum file_contents {
    CONTENTS_UNSEEN,
    CONTENTS_ELF,
    CONTENTS_OTHER,
};

/* For a mapping in a process. The kernel's own pages, such as the vDSO, are not generated. */
bool code_is_generated(const char *path, enum file_contents contents);
/* False if there is surely no file to look at. A memfd may hold a program. */
bool code_may_have_file(const char *path);

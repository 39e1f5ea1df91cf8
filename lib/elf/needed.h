/* The libraries that a binary is linked against, from its dynamic segment. */
#pragma once

#include "lib/base/text.h"
#include "lib/elf/file.h"

/* Appends the names of its DT_NEEDED entries. */
void elf_file_list_needed(const struct elf_file *file, text_list *names);
/* The name by which other binaries need it, or NULL. It lasts as long as the file. */
const char *elf_file_soname(const struct elf_file *file);

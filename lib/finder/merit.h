/* How much a file can name, which decides between several files of one build. */
#pragma once

#include "lib/elf/file.h"

/* From worst to best. */
enum name_source {
    NAMES_NONE,
    NAMES_DYNAMIC_SYMBOLS,
    NAMES_MINI_DEBUG,
    NAMES_SYMBOLS,
    NAMES_GO_TABLES,
    NAMES_DWARF,
};

enum name_source elf_file_name_source(struct elf_file *file);

/* Such as "DWARF" or "dynamic symbols only". */
const char *name_source_text(enum name_source source);

/* Orders two files of one build: the higher one names more. 0 for NULL. */
unsigned elf_file_merit(struct elf_file *file);

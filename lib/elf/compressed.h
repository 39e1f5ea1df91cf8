/* ELF files inside gzip, zstd or xz: kernel modules as distributions ship them, MiniDebugInfo. */
#pragma once

#include "lib/elf/file.h"

MUST_CHECK struct error *elf_file_open_compressed(struct cursor packed, const char *name,
                                                  struct elf_file **file);

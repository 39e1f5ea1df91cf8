/* Comparing two files, and finding which other files one points to. */
#pragma once

#include "lib/elf/file.h"

/* By build ID if both have one, and otherwise by fallback ID. */
bool elf_file_is_same_build(struct elf_file *one, struct elf_file *other);

/* How far prelink moved a binary's code after its debug file was split off; mostly 0. */
uint64_t elf_file_prelink_shift(const struct elf_file *code, const struct elf_file *debug);

/* Whether both have a .text section, and the sizes differ. */
bool elf_file_has_resized_text(const struct elf_file *one, const struct elf_file *other);

/* Whether both have a .text section, at one address and of one size. */
bool elf_file_has_same_text(const struct elf_file *one, const struct elf_file *other);

/* Whether a machine that `uname -m` calls so could run the file. True for an unknown name. */
bool elf_file_runs_on(const struct elf_file *file, const char *architecture);

/* .gnu_debuglink. The name lasts as long as the file. */
struct debug_link {
    const char *name;
    uint32_t checksum;
};
bool elf_file_debug_link(struct elf_file *file, struct debug_link *link);

/* The CRC-32 of the whole file, as a debug link has it. */
uint32_t elf_file_checksum(const struct elf_file *file);

/*
 * The file into which dwz moved what several binaries share, from .gnu_debugaltlink or .debug_sup.
 * Returns its ID, which the caller frees, or NULL.
 */
char *elf_file_supplement(struct elf_file *file, const char **path);

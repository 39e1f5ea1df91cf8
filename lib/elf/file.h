/* An ELF file of any architecture, word size and byte order. One thread uses it at a time. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "lib/base/cursor.h"
#include "lib/base/error.h"

struct elf_file;

/* Anything but a regular ELF file is an error. No descriptor stays open. */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **file);

/* The descriptor stays the caller's, and may be closed at once. `name` is for messages. */
MUST_CHECK struct error *elf_file_open_fd(int fd, const char *name, struct elf_file **file);

/* Reads a copy of `bytes`. */
MUST_CHECK struct error *elf_file_open_memory(const void *bytes, size_t size, const char *name,
                                              struct elf_file **file);

/* Files are shared by count: each open or retain takes one close. Closing NULL does nothing. */
struct elf_file *elf_file_retain(struct elf_file *file);
void elf_file_close(struct elf_file *file);
DEFINE_AUTO(struct elf_file *, elf_file_close)

const char *elf_file_name(const struct elf_file *file);
Elf *elf_file_handle(const struct elf_file *file);
const GElf_Ehdr *elf_file_header(const struct elf_file *file);

/* In lower-case hex, or NULL. */
const char *elf_file_build_id(const struct elf_file *file);

/* See identity.h. Worked out on first use. NULL for a debug file, which holds no code. */
const char *elf_file_fallback_id(struct elf_file *file);

/*
 * The link-time address of an offset in the original binary, preferring executable segments. It
 * works from a separate debug file too, whose own offsets are no longer the original's.
 */
bool elf_file_address_of_offset(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* The contents from a link-time address to the end of its segment; empty if the file lacks them. */
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address);

/* Gives back the memory of the pages read so far. They return if read again. */
void elf_file_release_pages(const struct elf_file *file);

struct elf_section {
    struct cursor bytes; /* Inflated if need be. They last as long as the file. */
    uint64_t address;
};

/* False if the section is absent, has no contents or is damaged. Finds .zdebug_* as .debug_*. */
bool elf_file_section(struct elf_file *file, const char *name, struct elf_section *section);

/*
 * An ELF file of any architecture, word size and byte order. One thread uses it at a time.
 *
 * file.c opens it, and sections.c, segments.c, identity.c and kernel_module.c read its parts; those
 * five share file_private.h. On top of this header, entries.h decodes table entries, symbols.h and
 * plt.h name addresses, contents.h compares files, and dwarf_image.h hands sections to libdw.
 */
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

/* The same for a file that lies inside another, at an offset that is a multiple of any page. */
MUST_CHECK struct error *elf_file_open_part(int fd, uint64_t offset, uint64_t size,
                                            const char *name, struct elf_file **file);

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

/* The whole file. Like every cursor here, it has the file's byte order. */
struct cursor elf_file_bytes(const struct elf_file *file);

/* 4 or 8. */
unsigned elf_file_word_size(const struct elf_file *file);

/* False for a separate debug file. */
bool elf_file_has_code(const struct elf_file *file);

/* The first damage met so far, such as "it is cut short", or NULL. The rest stays readable. */
const char *elf_file_damage(const struct elf_file *file);

/* In lower-case hex, or NULL. */
const char *elf_file_build_id(const struct elf_file *file);

/* See identity.h. Worked out on first use. NULL for a debug file, unless it has Go's ID. */
const char *elf_file_fallback_id(struct elf_file *file);

/*
 * The link-time address of an offset in the original binary, preferring executable segments. It
 * works from a separate debug file too, whose own offsets are no longer the original's.
 */
bool elf_file_address_of_offset(const struct elf_file *file, uint64_t offset, uint64_t *address);

/*
 * Whether a loader would map this part of the original binary as code: the pages of an executable
 * segment, or of the whole image.
 */
bool elf_file_fits_mapping(const struct elf_file *file, uint64_t offset, uint64_t size);

/* A part of a binary that a process had mapped as code. `start` and `size` are 0 if unknown. */
struct mapped_part {
    uint64_t start, offset, size;
};

/*
 * The file that ran may be laid out otherwise than this one, though both have one build ID: tools
 * such as patchelf move code within a file. Gives what to add to an offset in the mapping to get
 * the one that elf_file_address_of_offset takes. False if nothing shows which code was mapped.
 */
bool elf_file_place_mapping(const struct elf_file *file, struct mapped_part part, uint64_t *shift);

/* Whether a link-time address is in an executable section or, without sections, segment. */
bool elf_file_is_code_address(const struct elf_file *file, uint64_t address);

/* The program headers. In a debug file, loaded segments have the original's offsets and sizes. */
const GElf_Phdr *elf_file_segments(const struct elf_file *file, size_t *count);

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

/* Whether the section is there and has contents. Reads none of them. */
bool elf_file_has_section(const struct elf_file *file, const char *name);

/* Inflates these sections side by side, so that elf_file_section finds them ready. */
void elf_file_prepare_sections(struct elf_file *file, const char *const *names, size_t count,
                               unsigned jobs);

/*
 * Sections by index. Past the last, the header is NULL, the name "" and the bytes empty. A kernel
 * module's code has the addresses that it gets when loaded at MODULE_LINK_ADDRESS.
 */
size_t elf_file_section_count(const struct elf_file *file);
const GElf_Shdr *elf_file_section_header(const struct elf_file *file, size_t index);
const char *elf_file_section_name(const struct elf_file *file, size_t index);
struct cursor elf_file_section_bytes(struct elf_file *file, size_t index);

/* Not 0, which in DWARF marks code that was dropped. */
#define MODULE_LINK_ADDRESS UINT64_C(0x1000000)

/* What the sources that implement file.h share. */
#pragma once

#include <stdatomic.h>

#include "lib/base/vec.h"
#include "lib/elf/file.h"

struct file_section {
    const char *name;
    GElf_Shdr header;
    bool is_loaded;
    struct cursor bytes;
    uint8_t *copy; /* What `bytes` points to, once inflated or relocated. */
    const char *damage;
};

struct code_range {
    uint64_t start, end;
};

struct elf_file {
    atomic_uint references;
    char *name;
    Elf *handle;
    char *own_image;   /* NULL when the file is mapped. */
    void *own_mapping; /* NULL when libelf mapped it. */
    size_t own_mapping_size;
    struct cursor bytes;
    GElf_Ehdr header;
    VEC(struct file_section) sections;
    atomic_size_t inflated_bytes;
    VEC(GElf_Phdr) segments;
    VEC(struct code_range) code_ranges; /* Sorted. */
    bool has_code, is_cut_short;
    bool offsets_are_inferred;
    char *build_id, *fallback_id;
    bool knows_fallback_id;
};

/* The steps of opening, in order. */
void sections_read_headers(struct elf_file *file);
void kernel_module_place_sections(struct elf_file *file);
void segments_read_headers(struct elf_file *file);
char *identity_read_build_id(struct elf_file *file);

/* Applies a module's relocations to a copy of one of its debug sections. False if it cannot. */
bool kernel_module_relocate(const struct elf_file *file, size_t index, uint8_t *bytes, size_t size);

/* Part of the file; empty and overrun unless all of it is there. */
static inline struct cursor file_part(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct cursor rest = cursor_at(file->bytes, offset);
    return cursor_take(&rest, size);
}

static inline bool section_is_code(const GElf_Shdr *header)
{
    return (header->sh_flags & SHF_ALLOC) && (header->sh_flags & SHF_EXECINSTR);
}

static inline bool segment_is_code(const GElf_Phdr *segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

void file_release_part(const struct elf_file *file, struct cursor part);

/*
 * A libdw handle over sections that we chose and inflated. libdw then never inflates what we do
 * not use, never opens a file whose name came from input, and any number of threads can each have
 * a handle on the same bytes.
 */
#pragma once

#include <elfutils/libdw.h>

#include "lib/base/buffer.h"
#include "lib/base/cursor.h"

/* What libdw takes from an ELF header. Only call frame information depends on the machine. */
struct image_target {
    bool big_endian;
    unsigned word_size;
    uint16_t machine;
};

/* A zeroed one has no handle. */
struct dwarf_image {
    Dwarf *dwarf; /* NULL if libdw refused the sections. */
    Elf *elf;
    byte_buffer headers;
};

/* The contents are not copied, and must outlive the image. */
struct dwarf_image dwarf_image_open(struct image_target target, const char *const *names,
                                    const struct cursor *contents, size_t count);
void dwarf_image_deinit(struct dwarf_image *image);

/* The contents that an image's handle was given at that position. */
struct cursor dwarf_image_section(Dwarf *dwarf, size_t position);

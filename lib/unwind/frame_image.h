/* Given a whole debug file, libdw inflates all of its DWARF. This is a file of the one section. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/elf/file.h"

/* Makes an ELF image like `file` whose only content is this .debug_frame. */
void frame_image_make(const struct elf_file *file, struct cursor debug_frame, byte_buffer *image);
